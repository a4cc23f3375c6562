"""What the editor offers to insert: each kind of step, what it does, and an example of it."""

from runs.pages.diagram import ICONS

_STEPS = [
    ("refresh", "Run a variable's query", "- refresh: MAX_ID"),
    ("sql", "Run SQL in one transaction", "- sql: DELETE FROM daily WHERE day = ${DAY}\n  source: dw"),
    (
        "copy",
        "Copy rows between sources",
        "- copy: SELECT id, amount FROM orders WHERE id > ${MAX_ID}\n  source: erp\n  target: dw\n  table: orders",
    ),
    ("capture", "Keep each column of one row", "- capture: SELECT COUNT(*) AS total FROM orders\n  source: dw"),
    ("set", "Assign a value", "- set: NAME\n  to: a value"),
    ("increment", "Add a number, days or months", "- increment: DAY\n  by: 1 day"),
    (
        "for",
        "Loop over a range or list",
        "- for: DAY\n  from: 2023-01-06\n  to: 2023-02-02\n  do:\n    - log: ${DAY}",
    ),
    ("while", "Loop while a test holds", "- while: DAY <= ${LAST_DAY}\n  do:\n    - increment: DAY"),
    ("if", "Branch on a test", "- if: TOTAL > 0\n  then:\n    - log: Some rows\n  else:\n    - log: No rows"),
    ("call", "Run another job", '- call: LOAD_DAY\n  with: {LOAD_DATE: "${DAY}"}'),
    ("command", "Run an allowed program", '- command: [kitchen.sh, "-param:DAY=${DAY}"]'),
    ("publish", "Store an assigned value now", "- publish: MAX_ID"),
    ("log", "Write to the run's log", "- log: Loaded ${DAY}"),
    ("sleep", "Wait", "- sleep: 30 seconds"),
    ("break", "Leave the loop", "- break"),
    ("fail", "Fail the run", "- fail: Nothing arrived"),
]
SNIPPETS = [(kind, ICONS[kind], purpose, example) for kind, purpose, example in _STEPS]
