"""Files of Kettle and Hop."""

from itertools import pairwise

from tests.variables.formats.made import file_of

SHAPES = {
    "job": "<name>{name}</name>{parameters}<entries>{nodes}</entries><hops>{hops}</hops>",
    "workflow": "<name>{name}</name>{parameters}<actions>{nodes}</actions><hops>{hops}</hops>",
    "transformation": "<info><name>{name}</name>{parameters}</info><order>{hops}</order>{nodes}",
    "pipeline": "<info><name>{name}</name>{parameters}</info><order>{hops}</order>{nodes}",
}
NODES = {"job": "entry", "workflow": "action", "transformation": "step", "pipeline": "transform"}
START = ("Start", "SPECIAL", "")


def graph(kind, name, nodes, parameters=None, hops=None, more="", file=None):
    """Nodes are (name, type, XML), linked in a row unless `hops` says otherwise."""
    names = [node[0] for node in nodes]
    declared = "".join(
        f"<parameter><name>{key}</name><default_value>{value}</default_value></parameter>"
        for key, value in (parameters or {}).items()
    )
    body = SHAPES[kind].format(
        name=name,
        parameters=f"<parameters>{declared}</parameters>",
        nodes="".join(f"<{NODES[kind]}><name>{n}</name><type>{t}</type>{x}</{NODES[kind]}>" for n, t, x in nodes),
        hops="".join(
            f"<hop><from>{a}</from><to>{b}</to><enabled>{''.join(rest) or 'Y'}</enabled></hop>"
            for a, b, *rest in hops or pairwise(names)
        ),
    )
    return file_of(file or f"{name}.xml", f"<{kind}>{body}{more}</{kind}>".encode())


def sets(*names):
    return "<fields>" + "".join(f"<field><variable_name>{name}</variable_name></field>" for name in names) + "</fields>"
