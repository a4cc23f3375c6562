"""pytest silently passes over a test whose name has lost its `test_`."""

import ast
import re
from pathlib import Path


def test_each_function_in_a_test_file_is_a_test_or_is_used():
    unused = [
        f"{path.name}: {name}"
        for path in Path(__file__).parent.rglob("test_*.py")
        for name in _unused_functions(path.read_text())
    ]
    assert unused == []


def _unused_functions(text):
    top = ast.parse(text).body
    classes = [node for node in top if isinstance(node, ast.ClassDef) and node.name.startswith("Test")]
    for node in top + [method for each in classes for method in each.body]:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("test_"):
            automatic = any("autouse" in ast.unparse(each) for each in node.decorator_list)
            if not automatic and len(re.findall(rf"\b{node.name}\b", text)) == 1:
                yield node.name
