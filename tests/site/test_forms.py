"""Large forms."""

import tracemalloc
from urllib.parse import urlencode

import pytest

from etlvars_site import form_limits
from tests.visiting import Visitor, fields, words

ENCODED = "application/x-www-form-urlencoded"


def test_the_longest_value_arrives_whole_in_little_memory(editor, define, dev, read):
    text, visitor = define("X", type="text"), Visitor(editor)
    value = "値値値値 +&=%値" * 100_000
    url = "/variables/SALES/X/set/?context=DEV"
    body = urlencode(fields(visitor.open(url)) | {"value": value}).encode()
    tracemalloc.start()
    try:
        assert visitor.post(url, body, ENCODED).status_code == 302
        assert tracemalloc.get_traced_memory()[1] < 15 * len(body)
    finally:
        tracemalloc.stop()
    assert read(text, dev).value == value


@pytest.mark.parametrize("multipart", [False, True])
def test_a_form_past_the_limit_is_refused_and_not_shown_again(editor, multipart):
    visitor = Visitor(editor)
    form = fields(visitor.open("/jobs/apply/")) | {"text": '"' * 2_000_001}
    reply = visitor.post("/jobs/apply/", form) if multipart else visitor.post("/jobs/apply/", urlencode(form), ENCODED)
    assert reply.status_code == 400
    assert "A form can hold 2,000,000 characters at most" in words(reply)


def test_a_large_form_has_no_more_fields_than_a_small_one(editor):
    assert Visitor(editor).post("/jobs/apply/", "a=1&" * 1_000_000, ENCODED).status_code == 400


def test_the_names_of_fields_count_towards_the_limit(editor):
    visitor = Visitor(editor)
    form = fields(visitor.open("/jobs/apply/")) | {"a" * 2_000_001: ""}
    assert visitor.post("/jobs/apply/", urlencode(form), ENCODED).status_code == 400


def test_decoding_stops_at_the_limit(editor, monkeypatch):
    decoded = []
    monkeypatch.setattr(form_limits, "unquote_to_bytes", lambda piece: decoded.append(len(piece)) or piece)
    reply = Visitor(editor).post("/jobs/apply/", "text=" + "%" * 15_000_000, ENCODED)
    assert "A form can hold 2,000,000 characters at most" in words(reply)
    assert sum(decoded) < 2_100_000
