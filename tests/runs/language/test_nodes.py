import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.language.nodes import dump, load
from variables.errors import Invalid

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.text(" \n\t#:-'\"|>{}[]&*!<~\\a0\x85")
DATA = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=6
)


def test_every_scalar_is_text():
    assert load("a: [007, no, null, ~, 1.10, 2023-01-06, '']\nb:") == {
        "a": ["007", "no", "null", "~", "1.10", "2023-01-06", ""],
        "b": None,
    }


def test_keys_and_items_know_their_lines():
    data = load("# a note\na:\n  - x\n\n  - y\nb: z")
    assert (data.lines, data["a"].lines) == ({"a": 2, "b": 6}, {0: 3, 1: 5})


def test_merged_keys_give_way_to_own_ones():
    assert load("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}")["b"] == {"x": "1", "y": "3"}


LAUGHS = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "Line 3: 'a' is here twice; the first is on line 1"),
        ("a: 1\nb: {x: ${DAY}}", "Line 2: .*Put quotes round"),
        ("a:\n  - log: x\n   sql: ${X}", r"Line 3: .*from line 2\.$"),
        ("a: !!python/object:os.system x", "Line 1: Tags"),
        ("a: &a [*a]", "names no anchor"),
        ("a: 1\n---\nb: 2", "Line 2: A second YAML document"),
        ("a: 1\nb: \0", "Line 2: YAML cannot hold"),
        ('a: "\\0"', "NUL"),
        ("a: 1 #note\nsql: DELETE FROM é WHERE id > #MAX_ID", "Line 2: YAML takes '#MAX_ID' for a comment"),
        ("sql:\n  - SELECT 1 # a note\n  - SELECT #X", "Line 3: YAML takes '#X'"),
        ("with:\n  A: a\n  FILE: orders #DAY", "Line 3: YAML takes '#DAY'"),
        ("sql: UPDATE docs SET st = doc #>> '{s}' WHERE id = 1", "YAML takes '#>>'"),
        ("sql:\n  - SELECT 1 #--- a note\n  - UPDATE docs SET doc = doc #- '{s}'", "Line 3: YAML takes '#-'"),
        ("- sql: UPDATE docs SET doc = doc\n    #- '{s}' WHERE id = 1", "Line 2: YAML takes '#-'"),
        ("sql:\n  - SELECT 1 +\n\n    # the size\n    #SIZE", "Line 5: YAML takes '#SIZE'"),
        ("in: [a, #N,\n  b]", "Line 1: YAML takes '#N'"),
        ("command: [\n  'load#1',\n  #DAY\n]", "Line 3: YAML takes '#DAY'"),
        ("to:\n  #N rows\n  loaded", "Line 2: YAML takes '#N'"),
        ("in: [#N,\n  b]", "Line 1: YAML takes '#N'"),
        ("default: #etl-alerts", "Line 1: YAML takes '#etl-alerts'"),
        ("[a]: 1", "A key must be text"),
        pytest.param("[" * 100_000, "nesting", id="deep"),
        pytest.param(DEEP_ALIASES, "deeper than 64", id="deep-aliases"),
        pytest.param(LAUGHS, "aliases written out", id="laughs"),
        pytest.param("a" * 10_000_001, "longer than", id="long"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(Invalid, match=message):
        load(text)


def test_keys_and_items_may_be_commented_out_after_sql():
    text = "- sql: a\n  #retries: 3\n#- log: b\n- sql:\n    - c\n    #- d\n  command: [e,\n             # f,\n      g]"
    assert load(text) == [{"sql": "a"}, {"sql": ["c"], "command": ["e", "g"]}]
    assert load("default: ## none yet") == load("? default\n") == {"default": None}
    assert load("- log: a\n#- sql: |\n    #DELETE FROM t\n  #on_failure:\n    #- log: b") == [{"log": "a"}]


@settings(max_examples=150)
@given(st.dictionaries(TEXT, DATA, max_size=3))
def test_what_is_dumped_loads_back(data):
    assert load(dump(data)) == data
