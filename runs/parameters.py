"""The values that a launch, a backfill or a schedule passes to a job."""

from collections.abc import Mapping

from runs.frozen import Frozen
from variables.errors import Invalid, nearest, quoted
from variables.types import canonical, why_unfit
from variables.wording import MASK


def checked_parameters(frozen: Frozen, given: Mapping[str, str]) -> dict[str, str]:
    """Canonical values by key. A parameter may be named as the job names it, or in full."""
    keys = frozen.parameters | {key: key for key in frozen.parameters.values()}
    for name in given.keys() - keys.keys():
        hint = nearest(name, frozen.parameters) or f" It takes {', '.join(frozen.parameters) or 'none'}."
        raise Invalid(f"{frozen.root} has no parameter {quoted(name)}.{hint}", field="parameters")
    return {keys[name]: checked_value(frozen, keys[name], text) for name, text in given.items()}


def checked_value(frozen: Frozen, key: str, text: str) -> str:
    definition = frozen.definitions[key]
    try:
        return canonical(definition.type, text)
    except Invalid as error:
        why = why_unfit(definition.type, error, hidden=definition.secret)
        raise Invalid(f"{key}: {why}", field="parameters", variable=key) from None


def scheduled_parameters(frozen: Frozen, written: Mapping[str, str], day: str | None) -> dict[str, str]:
    parameters = checked_parameters(frozen, written)
    if day:
        if frozen.day is None:
            raise Invalid("The schedule has a `day_offset`, and the scenario names no `day`.")
        parameters[frozen.day] = day
    return parameters


def shown_parameters(frozen: Frozen, parameters: Mapping[str, str]) -> dict[str, str]:
    return {key.partition(".")[2]: MASK if frozen.definitions[key].secret else text for key, text in parameters.items()}
