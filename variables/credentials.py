"""Recognises values that should be secret."""

import re
from collections.abc import Sequence
from itertools import pairwise

from variables.types import TEXTUAL

SEARCHED = 10_000  # characters of a stored value, which may have a million
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDINGS = ("password", "passwd", "passphrase", "pwd", "secret", "apikey", "credential", "credentials")
_SECRET_WORDS = {"pass", "pw", "psw", "token", "dbpass", "dbpw", "apitoken", "authtoken", "accesstoken"}
_ENVIRONMENTS = {"dev", "test", "tst", "qa", "uat", "stage", "staging", "preprod", "prod", "prd", "production"}
_ORDINALS = {"first", "second", "third", "final"}  # FIRST_PASS is a round of a load
_KEY_KINDS = {"api", "access", "secret", "private", "account", "encryption", "signing", "sas"}
# PASSWORD_FILE says where a password is, and TOKEN_TTL how long one lasts.
_ABOUT_ONE = {"file", "path", "dir", "url", "uri", "name", "length", "ttl", "expiry", "policy", "type"}
_SECRET_TEXT = re.compile(
    r"\A(Encrypted|AES2?) \S{8}"  # Kettle's and Hop's passwords
    r"|\Aenc:\w"  # Talend's
    r"|://[^/\s:@]{0,200}:(?!\$\{)[^/\s@]{1,200}@"
    r"|\bjdbc:oracle:\w{1,9}:[^/\s:@]{1,200}/(?!\$\{)[^\s@]{1,200}@"
    r"|\b(?i:password|pwd|sharedaccesskey)=(?!\$\{)[^\s;&]"
    r"|\b(?i:accountkey)=[A-Za-z0-9+/%]{40}"  # Azure's, and not a warehouse's column of that name
    r'|(?i:password|passwd|pwd|secret|api_?key|token|(secret|access|private)_?key)"\s{0,9}:\s{0,9}"(?!\$\{)[^"]'  # JSON
    r"|\bBearer [\w.~+/-]{20}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    r"|\b(AKIA[0-9A-Z]{16}|gh[pousr]_\w{36})\b"
)
_ARGUMENT_NAMES = [
    re.compile(r"(?<![\w.-])([\w.-]++)[=:](?!(?:yes|no)(?!\S)|/\w+/)"),  # /pass:x or PW=x, but no switch or path
    re.compile(r"""(?<![\w./-])[-/]++([\w.:-]++)(?![^\s'"])"""),  # --password x
]


def names_credential(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    words = [word for before, word in pairwise(["", *words]) if word != "pass" or before not in _ORDINALS]
    if not words or words[-1] in _ABOUT_ONE:
        return False
    if words[-1] in _SECRET_WORDS or any(word.endswith(_SECRET_ENDINGS) for word in words):
        return True
    if len(words) > 1 and words[-1] in _ENVIRONMENTS and words[-2] in _SECRET_WORDS:
        return words[:-1] != ["pass"]  # PASS_QA is a verdict
    return any(word == "key" and kind in _KEY_KINDS for kind, word in pairwise(words))


def holds_credential(value: str) -> bool:
    return _SECRET_TEXT.search(value) is not None


def passes_credential(arguments: Sequence[str]) -> bool:
    text = "\n".join(arguments)
    names = (name for pattern in _ARGUMENT_NAMES for name in pattern.findall(text))
    return holds_credential(text) or any(map(names_credential, names))


def looks_like_credential(name: str, value: str | None = None, type: str = "alphanumeric") -> bool:
    return type in TEXTUAL and (names_credential(name) or (value is not None and holds_credential(value)))
