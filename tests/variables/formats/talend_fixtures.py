"""Items of a Talend project."""

from xml.sax.saxutils import quoteattr

from tests.variables.formats.made import file_of

NAMESPACES = 'xmlns:xmi="http://www.omg.org/XMI" xmlns:talendfile="platform:/resource/TalendFile.xsd"'


def parameter(name, type, value, more=""):
    return f'<contextParameter name="{name}" type="id_{type}" value={quoteattr(value)} {more}/>'


def group(name, **contexts):
    body = "".join(
        f'<talendfile:ContextType name="{context}">{"".join(parameters)}</talendfile:ContextType>'
        for context, parameters in contexts.items()
    )
    return file_of(name, f"<xmi:XMI {NAMESPACES}>{body}</xmi:XMI>".encode())


def node(name, more="", **settings):
    listed = "".join(
        f'<elementParameter name="{key}" value={quoteattr(value)}/>'
        for key, value in ({"UNIQUE_NAME": name} | settings).items()
    )
    return f'<node componentName="{name.rpartition("_")[0]}">{listed}{more}</node>'


def job(name, parameters, *parts):
    body = f'<context name="Default">{"".join(parameters)}</context>{"".join(parts)}'
    return file_of(name, f"<talendfile:ProcessType {NAMESPACES}>{body}</talendfile:ProcessType>".encode())


def link(source, kind, target, condition=""):
    setting = f'<elementParameter name="CONDITION" value={quoteattr(condition)}/>'
    return f'<connection connectorName="{kind}" source="{source}" target="{target}">{setting}</connection>'
