import pytest

from runs.language import patterns
from runs.language.values import NoValue
from tests.runs.language.catalog import values
from variables.errors import Invalid

VALUES = values(N="9", X="a, b and c", DAY="2023-01-06", END="2023-02-02", OK="true", AT="2023-01-06T12:00:00")


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("N < 11", True),
        ("N=9.0", True),
        ("N != 9", False),
        ("${N} >= 10", False),
        ("DAY <= ${END}", True),
        ("DAY < #AT", True),
        ("N between 9 and 9", True),
        ("N not between 1 and 8", True),
        ("N in 1, 9", True),
        ("N not in (1, 9)", False),
        ("X in [${X}, z]", True),
        ("X not in 'a, ${N}'", True),
        ("N in ${N}", True),
        ("X in a, 'b and c'", False),
        ("X in z, 'a, b and c'", True),
        ("X contains b and", True),
        ("X does not contain z", True),
        ("X starts with 'a,'", True),
        ("X not ends with c", False),
        ("X matches a.*c", True),
        ("X matches a", False),
        (r"X matches \(?0\d+\)?|[(?R]", False),
        (r"X matches (\w{100}){100}(\d){100}[{]99999}", False),
        ("X = ''", False),
        ("OK = yes", True),
        ("KEY is set", False),
        ("KEY is not set", True),
        ("${DAY:%a} in Fri, Sat", True),
        ("${DAY:%d} = 6.0", True),
        ("${DAY:%e} = 6", True),
        ("${AT:%H} > 9.5", True),
        ("${DAY:%Y.%m} = 2023.010", False),
    ],
)
def test_comparing_by_type(evaluator, test, holds):
    assert evaluator.test(test, VALUES) is holds


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("N", "is not a test"),
        ("N <", "lacks an operand"),
        ("X in {a, b}", "in parentheses"),
        ("X in (a, b", "in parentheses"),
        ("X in a, b)", "in parentheses"),
        ("N between 1", "between A and B"),
        ("X = a and N = 9", "one comparison"),
        ("X = a or b", "one comparison"),
        ("X = 'a' AND X contains b", "one comparison"),
        ("X => a", "starts with >"),
        ("X in 'a' 'b'", "in quotes as a whole"),
        ("N < ${X}", "not a number"),
        ("X matches (?au)", "not a regular expression"),
        ("X matches (?R)", "cannot call itself"),
        ("X matches (", "not a regular expression"),
        ("X matches (?x) a (?+ 1) (b)", "cannot call itself"),
        ("X matches ((a{999}){999}){999}", "more than 100,000 times"),
        ("X matches (?x) (a{400}) {4 00}", "more than 100,000 times"),
        ("X matches (a{400})(?-i){e<=0}{400}", "more than 100,000 times"),
        ("X matches (abcdefgh){20000}", "more than 100,000 times"),
        ("X matches a{60000}b{60000}", "more than 100,000 times"),
        ("X matches " + "(" * 17 + "a" + ")+" * 17, "more than 100,000 times"),
    ],
)
def test_an_error_is_never_just_false(evaluator, test, message):
    with pytest.raises(Invalid, match=message):
        evaluator.test(test, VALUES)


@pytest.mark.parametrize("test", ["X in ${X}", "X not in (#X)", "X in '${X}'"])
def test_a_value_that_holds_a_list_is_not_taken_for_one_item(evaluator, test):
    with pytest.raises(Invalid, match="not as a list"):
        evaluator.test(test, VALUES)


@pytest.mark.parametrize("item", ["{3F25-04E0}", "[dbo].[a]", "(none)", "f(x)"])
@pytest.mark.parametrize("form", ["X in {0}, {0}", "X in ({0}, z)", "X in [z, {0}]", "X in (')', {0})"])
def test_an_item_keeps_its_own_brackets(evaluator, form, item):
    assert evaluator.test(form.format(item), values(X=item))


@pytest.mark.parametrize("test", ["X = \u2018EU\u2019", "X in (\u201cEU\u201d, US)", "X in (N'EU', N'US')"])
def test_pasted_quotes_are_refused(evaluator, test):
    with pytest.raises(Invalid, match="with plain quotes"):
        evaluator.test(test, values(X="EU"))
    assert evaluator.test("X = N'Djamena", values(X="N'Djamena"))


def test_a_missing_value_is_an_error(evaluator):
    with pytest.raises(NoValue, match=r"Variable has no value: SALES\.KEY"):
        evaluator.test("KEY = a", VALUES)


def test_a_secret_is_not_quoted(evaluator):
    with pytest.raises(Invalid, match=r"^The hidden value is not of the type numeric\.$"):
        evaluator.test("N = ${KEY}", VALUES | values(KEY="hunter2"))


def test_a_pattern_has_a_time_limit(evaluator, monkeypatch):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.05)
    with pytest.raises(Invalid, match="took more than"):
        evaluator.test("X matches (a|aa)+", values(X="a" * 200 + "b"))
