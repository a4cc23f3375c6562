"""Every rule, in the order in which the findings page shows them."""

from variables.findings.rules import (
    case_collision,
    exposed_secret,
    history_still_written,
    no_value,
    orphan_history,
    outdated_scenario,
    overdue,
    shadowed_global,
    stale_history,
    unknown_reference,
    unused,
    watermark_regressed,
)

RULES = {
    rule.name: rule
    for rule in (
        stale_history.RULE,
        history_still_written.RULE,
        outdated_scenario.RULE,
        no_value.RULE,
        watermark_regressed.RULE,
        overdue.RULE,
        exposed_secret.RULE,
        unknown_reference.RULE,
        case_collision.RULE,
        shadowed_global.RULE,
        orphan_history.RULE,
        unused.RULE,
    )
}
