from hypothesis import given
from hypothesis import strategies as st

from variables.formats.flow import Action, Flow, Step, Verb

KEYS = "01234"
STEPS = st.builds(
    Step,
    st.just("step"),
    st.lists(st.builds(Action, st.sampled_from([Verb.READ, Verb.SET, Verb.PASS]), st.sampled_from("AB")), max_size=2),
    st.lists(st.sampled_from(KEYS), max_size=2),
)


def read_early_on_some_path(steps, key, name, seen=()):
    for verb, named in steps[key].actions:
        if named == name and verb != Verb.PASS:
            return verb == Verb.READ
    following = set(steps[key].successors) - {*seen, key}
    return any(read_early_on_some_path(steps, each, name, (*seen, key)) for each in following)


@given(st.fixed_dictionaries(dict.fromkeys(KEYS, STEPS)))
def test_a_variable_is_read_first_exactly_where_some_path_reads_it_unassigned(steps):
    for name, use in Flow(steps, ["0"]).uses().items():
        assert use.reads_first == read_early_on_some_path(steps, "0", name)


def test_a_long_job_does_not_exhaust_the_stack():
    steps = [Step("set", [Action(Verb.SET, "A")]), *(Step("read", [Action(Verb.READ, "A")]) for _ in range(5000))]
    assert not Flow.in_order(steps).uses()["A"].reads_first
