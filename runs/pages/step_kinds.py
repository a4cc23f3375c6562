"""How the pages show each kind of step, in the order in which the editor offers them."""

from typing import NamedTuple


class StepKind(NamedTuple):
    icon: str
    purpose: str
    example: str


STEP_KINDS = {
    "refresh": StepKind("refresh", "Run a variable's query", "- refresh: MAX_ID"),
    "sql": StepKind(
        "database", "Run SQL in one transaction", "- sql: DELETE FROM daily WHERE day = ${DAY}\n  source: dw"
    ),
    "copy": StepKind(
        "arrows-exchange",
        "Copy rows between sources",
        "- copy: SELECT id, amount FROM orders WHERE id > ${MAX_ID}\n  source: erp\n  target: dw\n  table: orders",
    ),
    "capture": StepKind(
        "variable", "Keep each column of one row", "- capture: SELECT COUNT(*) AS total FROM orders\n  source: dw"
    ),
    "set": StepKind("equal", "Assign a value", "- set: NAME\n  to: a value"),
    "increment": StepKind("plus", "Add a number, days or months", "- increment: DAY\n  by: 1 day"),
    "for": StepKind(
        "repeat",
        "Loop over a range or list",
        "- for: DAY\n  from: 2023-01-06\n  to: 2023-02-02\n  do:\n    - log: ${DAY}",
    ),
    "while": StepKind("repeat", "Loop while a test holds", "- while: DAY <= ${LAST_DAY}\n  do:\n    - increment: DAY"),
    "if": StepKind(
        "git-branch", "Branch on a test", "- if: TOTAL > 0\n  then:\n    - log: Some rows\n  else:\n    - log: No rows"
    ),
    "call": StepKind("corner-down-right", "Run another job", '- call: LOAD_DAY\n  with: {LOAD_DATE: "${DAY}"}'),
    "command": StepKind("terminal-2", "Run an allowed program", '- command: [kitchen.sh, "-param:DAY=${DAY}"]'),
    "publish": StepKind("device-floppy", "Store an assigned value now", "- publish: MAX_ID"),
    "log": StepKind("message", "Write to the run's log", "- log: Loaded ${DAY}"),
    "sleep": StepKind("zzz", "Wait", "- sleep: 30 seconds"),
    "break": StepKind("player-skip-forward", "Leave the loop", "- break"),
    "fail": StepKind("alert-octagon", "Fail the run", "- fail: Nothing arrived"),
}


def icon_of(kind: str) -> str:
    return STEP_KINDS[kind].icon if kind in STEP_KINDS else "point"
