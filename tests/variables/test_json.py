import json
import tracemalloc
from io import BytesIO

import pytest

from variables.api.json import MAX_VALUES, Parser, TooLarge


@pytest.mark.parametrize("item", [b"{}", b'"ab"', b"[" * 20 + b"]" * 20])
def test_too_many_values_are_refused_before_they_are_built(item):
    body = b"[" + b",".join([item] * (2_000_000 // len(item))) + b"]"
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            Parser().parse(BytesIO(body))
        assert tracemalloc.get_traced_memory()[1] < 8 * len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("item", ['"[,{\\",é\\\\"', "[ ]", "{}"])
def test_the_limit_counts_values_and_not_what_text_holds(item, encoding):
    def body(count):
        return ("{" + ",".join(f'"{number},":{item}' for number in range(count)) + "}").encode(encoding)

    assert Parser().parse(BytesIO(full := body(MAX_VALUES))) == json.loads(full)
    with pytest.raises(TooLarge):
        Parser().parse(BytesIO(body(MAX_VALUES + 1)))
