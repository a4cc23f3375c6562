"""Hides a variable's values in the records of past runs, once it has been marked secret."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from runs.frozen import Frozen
from runs.language import literals, references
from runs.language.values import Value, Values
from runs.models import Iteration, Run, RunValue, Scenario, Step
from variables import sql
from variables.errors import Invalid
from variables.masking import Masker, without_pieces
from variables.models import Variable
from variables.records import Definition
from variables.types import Type
from variables.wording import MASK

RUNS_AT_ONCE = 200


def hide_variable(variable: Variable, **_: object) -> None:
    """Follows `definitions.became_secret`."""
    meanwhile = Q(finished_at=None) | Q(finished_at__gte=sql.now())
    in_use = _texts(RunValue.objects.filter(variable=variable, run__finished_at=None))
    _hide(variable, Q(), set())
    # That can take minutes. Until it commits, launches and workers go on writing the values in the clear.
    transaction.on_commit(lambda: _hide(variable, meanwhile, in_use))


@transaction.atomic
def _hide(variable: Variable, which: Q, known: set[str | None]) -> None:
    scenarios = Scenario.objects.filter(content__variables__contains=[{"id": variable.pk}])
    keys = {variable.qualified}
    # Locked, or two variables that became secret at once would each put the other's default back.
    for scenario in scenarios.select_for_update(no_key=True).order_by("pk"):
        for frozen in scenario.content["variables"]:
            if frozen["id"] == variable.pk:
                keys.add(frozen["key"])
                known.add(frozen["definition"]["default"])
                frozen["definition"] |= {"secret": True, "default": None}
        scenario.digest = Frozen.holding(scenario.content).digest
        scenario.save(update_fields=["content", "digest"])
    used = RunValue.objects.filter(variable=variable).values("run_id")
    runs = Run.objects.filter(Q(scenario__in=scenarios) | Q(pk__in=used), which)
    ids = iter(runs.values_list("pk", flat=True).order_by("-pk"))
    while batch := list(islice(ids, RUNS_AT_ONCE)):
        _scrub(batch, variable.pk, keys, known)


def catch_up(run: Run, frozen: Frozen, definitions: Mapping[str, Definition], start: Values) -> None:
    """For a variable that was marked secret while the worker, which did not know, went on writing."""
    plain = {frozen.variable_ids[key]: key for key, each in definitions.items() if not each.secret}
    for id in Variable.objects.filter(pk__in=plain, secret=True).values_list("pk", flat=True) if plain else ():
        known = start.get(plain[id])
        _scrub([run.pk], id, {plain[id]}, [known.text] if known else [])


def _scrub(ids: list[int], variable_id: int, keys: set[str], known: Iterable[str | None]) -> None:
    runs = Run.objects.filter(pk__in=ids)
    # The days of a backfill used the values that it read.
    values = RunValue.objects.filter(Q(run__in=ids) | Q(run__in=runs.values("parent_id")))
    lines, iterations = Step.objects.filter(run__in=ids), Iteration.objects.filter(run__in=ids)
    own = values.filter(variable_id=variable_id)
    names = {key.partition(".")[2] for key in keys}
    secrets = {*known, *_texts(own)}
    secrets |= {*_held(runs, "parameters", names), *_held(lines, "values", keys), *_held(iterations, "values", keys)}
    plain = {text for text in secrets - {MASK} if text}
    texts = set(plain)
    for scenario in Scenario.objects.filter(pk__in=runs.values("scenario")):
        for key in keys & (frozen := Frozen.of(scenario)).definitions.keys():
            texts |= _respelled(plain, key, frozen)
    whole, joined = Masker(texts), ["\0".join(texts)]
    in_pieces = lru_cache(maxsize=1024)(lambda text: without_pieces(whole(text), joined))

    def mask(text: str) -> str:
        return in_pieces(text) if "…" in text else whole(text)  # A value that was cut short may stand anywhere.

    theirs = _masking_theirs({*keys, *own.values_list("name", flat=True).distinct()})
    _rewrite(runs.exclude(notes=[]), theirs, "notes")
    _rewrite(lines.filter(kind="publish"), theirs, "message")
    _rewrite(runs, mask, "parameters", "notes", "offer")
    _rewrite(lines, mask, "label", "text", "values")
    _rewrite(iterations, mask, "values")
    for rows, column in ((runs, "error"), (lines, "message"), (iterations, "error")):
        _rewrite(rows.exclude(**{column: ""}), in_pieces, column)
    _rewrite(values.filter(run__in=ids).exclude(variable_id=variable_id), mask, "assigned")
    for row in own.filter(run__in=ids).exclude(resumed=[]):
        row.resumed = [each | {"value": None} for each in row.resumed]
        row.save(update_fields=["resumed"])
    own.filter(run__in=ids).update(secret=True, value=None, assigned=None)


def _masking_theirs(keys: set[str]) -> Callable[[str], str]:
    """A note may quote what someone else stored during the run. The run never held that, so only its place tells."""
    key = "|".join(map(re.escape, keys))
    before = rf"\A(?:{key}) was not stored\. .*? (?:stored|watermark at) | moved (?:{key}) to "
    quoting = re.compile(rf"({before}).*(?= \(version |, and .* is lower\.| during this run)", re.DOTALL)
    return lambda note: quoting.sub(rf"\1{MASK}", note)


def _texts(values: QuerySet[RunValue]) -> set[str | None]:
    rows = values.values_list("value", "assigned", "resumed")
    return {text for value, assigned, later in rows for text in (value, assigned, *(each["value"] for each in later))}


def _respelled(texts: set[str], key: str, frozen: Frozen) -> set[str]:
    """The values as the scenario's formats and SQL's literals wrote them."""
    formats = frozen.formats(key) - {references.RAW}
    found = set()
    for text in texts:
        value = Value(frozen.definitions[key].type, text)
        with suppress(Invalid, ValueError):  # a value from before a change of type
            found.add(literals.in_escaped_string(value, ""))
            found.update(references.formatted(value, each).text for each in formats)
            if value.type == Type.TIMESTAMP:
                found.add(datetime.fromisoformat(text).replace(tzinfo=None).isoformat(" "))
    return found


def _held(rows: QuerySet[Any], column: str, keys: Iterable[str]) -> Iterator[str]:
    for held in rows.filter(**{f"{column}__has_any_keys": list(keys)}).values_list(column, flat=True).distinct():
        yield from (text.removesuffix("…") for key in keys if (text := held.get(key)))


def _rewrite(rows: QuerySet[Any], mask: Callable[[str], str], *columns: str) -> None:
    for row in rows.values("pk", *columns).iterator():
        masked = {name: _masked(row[name], mask) for name in columns}
        if changed := {name: value for name, value in masked.items() if value != row[name]}:
            # A worker, or the masking of another variable, may have written the row since it was read.
            same = rows.filter(pk=row["pk"])
            if not same.filter(**{name: row[name] for name in changed}).update(**changed):
                _rewrite(same, mask, *columns)


def _masked(data: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _masked(value, mask) for key, value in data.items()}
    if isinstance(data, list):
        return [_masked(value, mask) for value in data]
    return mask(data) if isinstance(data, str) else data
