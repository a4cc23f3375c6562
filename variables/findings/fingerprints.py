"""Cheap sums that change whenever the rows that a rule reads have changed.

A greatest id would miss a transaction that commits late. Row versions cannot, and writers pay nothing.
"""

from django.db.models import Aggregate, BigIntegerField, Case, F, Func, Q, Sum, When
from django.db.models.expressions import RawSQL

from variables import sql
from variables.models import Consumer, Context, Head, Holding, Use, Variable


def _row_version(table: str) -> str:
    return f"{table}.xmin::text::bigint + hashtid({table}.ctid)"


def contents(heads: Q) -> Aggregate:
    """Changes with any write to these heads."""
    return Sum(RawSQL(_row_version(Head._meta.db_table), (), BigIntegerField()), filter=heads)


def membership(heads: Q, flag: str = "") -> Aggregate:
    """Changes only when a head joins or leaves these, or when its column `flag` turns."""
    member = Case(When(Q((flag, True)), then=-F("id")), default="id", output_field=BigIntegerField()) if flag else "id"
    return Sum(Func(member, function="hashint8", output_field=BigIntegerField()), filter=heads)


def structure() -> str:
    """Changes with what all rules read, and daily, so that an upgraded rule gets to run."""
    tables = [model._meta.db_table for model in (Variable, Consumer, Use, Context, Holding)]
    sums = ", ".join(f"(SELECT sum({_row_version(table)}) FROM {table})" for table in tables)
    return str(sql.rows(f"SELECT concat_ws(' ', current_date, {sums})", prepare=True)[0][0])
