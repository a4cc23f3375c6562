"""How each tool's launcher is told what to run, and with which parameters."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from variables.errors import Invalid, quoted
from variables.types import Type


class Tool(NamedTuple):
    title: str
    kinds: tuple[str, ...]  # The consumers that its launcher can start.
    example: str
    # The arguments that give one parameter.
    parameter: tuple[str, ...]
    versioned: bool = False  # A version follows the job's name.
    formats: Mapping[str, str] = {}  # By type, where it does not read ISO 8601.
    escaped: Callable[[str], str] = str  # Makes an argument with a parameter arrive as it is.


def _for_hop(argument: str) -> str:
    if "," in argument:
        raise Invalid("hop-run splits its parameters at commas, so a value with a comma cannot be passed.")
    return argument


def _for_talend(argument: str) -> str:
    # A built job decodes backslash escapes in its parameters, which puts a tab into C:\temp.
    return argument.replace("\\", "\\\\")


_PLAIN_TIME = "%Y-%m-%d %H:%M:%S"
TOOLS = {
    "odi": Tool(
        "ODI",
        ("scenario",),
        "/opt/odi/bin/startscen.sh {job} {version} GLOBAL {parameters}",
        ("{name}={value}",),
        versioned=True,
        formats={Type.TIMESTAMP: _PLAIN_TIME},
    ),
    "kettle": Tool(
        "Kettle", ("job",), "/opt/pdi/kitchen.sh -file=/srv/etl/{job} {parameters}", ("-param:{name}={value}",)
    ),
    "hop": Tool(
        "Hop",
        ("workflow", "pipeline"),
        "/opt/hop/hop-run.sh --project=etl --runconfig=local --file=/srv/etl/{job} {parameters}",
        ("--parameters={name}={value}",),
        escaped=_for_hop,
    ),
    "talend": Tool(
        "Talend",
        ("job",),
        "/srv/talend/{job}/{job}_run.sh --context=Production {parameters}",
        ("--context_param", "{name}={value}"),
        formats={Type.DATE: _PLAIN_TIME, Type.TIMESTAMP: _PLAIN_TIME},
        escaped=_for_talend,
    ),
}


def tool_named(name: str) -> Tool:
    if name not in TOOLS:
        raise Invalid(f"There is no tool {quoted(name)}. Choose from {', '.join(TOOLS)}.", field="tool")
    return TOOLS[name]
