"""Which variable or context here a name in ODI means."""

from variables.models import Context


def address(code: str | None, name: str) -> tuple[str, str]:
    """A variable as an import matches it: the project in any letter case, the name exactly."""
    return (code or "").casefold(), name


def contexts_by_name() -> dict[str, Context]:
    contexts = list(Context.objects.all())
    return {each.name.casefold(): each for each in contexts} | {each.name: each for each in contexts}


def context_named(contexts: dict[str, Context], name: str) -> Context | None:
    """As an import matches it: exactly, or else in any letter case."""
    return contexts.get(name) or contexts.get(name.casefold())
