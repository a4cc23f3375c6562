"""What the Java in a Talend component does with context and global variables."""

import re
from collections.abc import Iterator

from variables.formats.flow import Action, Verb

# Literals and comments are matched so that they are passed over: "context.properties" is a file.
_JAVA = re.compile(
    r"""\bglobalMap\s*\.\s*(?P<access>get|getOrDefault|put)\s*\(\s*"(?P<key>[^"\\]+)"\s*[,)]"""
    r"""|(?<![\w.])context\s*\.\s*(?P<method>get|set)Property\s*\(\s*"(?P<property>\w+)"\s*[,)]"""
    r"""|(?P<prefix>(?:\+\+|--)\s*)?(?<![\w.])context\.(?P<field>\w+)\b(?!\s*\()"""
    r"""(?:\s*(?P<operator>\+\+|--|(?:[-+*/%&|^]|<<|>>>?)?=(?!=)))?"""
    r"""|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)'|//[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|(?P<branch>\b(?:if|else|while)\b)|(?P<end>[;{}])""",
    re.DOTALL,
)


def java_actions(code: str) -> Iterator[Action]:
    """An assignment takes effect at the end of its statement, after the reads on its right."""
    assigned: list[Action] = []
    depth, in_branch = 0, False
    for match in _JAVA.finditer(code):
        if name := match["key"] or match["property"] or match["field"]:
            replaces = match["access"] == "put" or match["method"] == "set" or match["operator"] == "="
            if not replaces:
                yield Action(Verb.READ, name)
            if replaces or match["operator"] or match["prefix"]:
                assigned.append(Action(Verb.MAY_SET if depth > 0 or in_branch else Verb.SET, name))
        elif match["branch"]:
            in_branch = True
        elif end := match["end"]:
            yield from assigned
            assigned, in_branch = [], False
            depth += (end == "{") - (end == "}")
    yield from assigned
