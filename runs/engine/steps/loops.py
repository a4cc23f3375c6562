"""`while`, and `for` over a range or a list."""

from runs.engine.interpreter import Interpreter
from runs.engine.iterations import Pass, iterate
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.stops import Failed
from runs.language import steps


def repeat_while(run: Interpreter, step: steps.While, line: Line) -> None:
    def next_pass(index: int) -> Pass | None:
        run.values.read.clear()
        if not run.job.evaluator.test(step.test, run.values):
            return None
        if step.max_iterations is not None and index >= step.max_iterations:
            raise Failed(
                f"The test still holds after {step.max_iterations:,} iterations. "
                "If that is right, raise `max_iterations` or set it to `none`."
            )
        return Pass(bound={}, shown=dict(run.values.read))

    line.text = step.test
    iterate(run, step, line, None, next_pass)


def for_items(run: Interpreter, step: steps.ForRange | steps.ForList, line: Line) -> None:
    frame = run.frames.top
    if "read" not in frame:
        run.job.evaluator.items(step, run.values)
        # The body may change a variable that gave an end, and the loop keeps the ends that it began with.
        frame["read"] = run.values.bindings(run.values.read)
    items = run.job.evaluator.items(step, {key: unpacked(held) for key, held in frame["read"].items()})
    key, count = run.job.names.key(step.variable), len(items)

    def next_pass(index: int) -> Pass | None:
        return Pass.binding({key: items[index]}) if index < count else None

    if count:
        ends = (run.values.guarded(key, items[index]).shown for index in (0, count - 1))
        line.text = "{} from {} to {}".format(step.variable, *ends)
    iterate(run, step, line, count, next_pass)
