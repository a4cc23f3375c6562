"""What each kind of step does. A performer takes the interpreter, the step and the step's line in the journal."""

from runs.engine.interpreter import Performer
from runs.engine.steps import assigning, calls, commands, flow, loops, publishing, queries, refreshing, rows
from runs.language import steps

PERFORMERS: dict[type[steps.Step], Performer] = {
    steps.Break: flow.leave_loop,
    steps.Call: calls.call,
    steps.Capture: assigning.capture,
    steps.Command: commands.command,
    steps.Copy: queries.copy,
    steps.Fail: flow.fail,
    steps.ForList: loops.for_items,
    steps.ForQuery: rows.for_query,
    steps.ForRange: loops.for_items,
    steps.If: flow.branch,
    steps.Increment: assigning.increment,
    steps.Log: flow.log,
    steps.Publish: publishing.publish,
    steps.Refresh: refreshing.refresh,
    steps.Set: assigning.set_variable,
    steps.Sleep: flow.sleep,
    steps.Sql: queries.sql,
    steps.While: loops.repeat_while,
}
