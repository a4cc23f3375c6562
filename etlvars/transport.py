"""HTTP for the command and the client. The standard library keeps the command's start short."""

import http.client
import json
import os
import selectors
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from etlvars.errors import ApiError, Error, Unreachable
from etlvars.home import client_path

_PAUSES = (0.1, 0.4, 1.5)
_PASSING = (502, 503, 504)


def path(*parts: object) -> str:
    """A route from its parts, each escaped: path("runs", 7) is "runs/7/"."""
    return "".join(f"{quote(str(part), safe='', errors='replace')}/" for part in parts)


def _credentials(url: str | None, token: str | None) -> tuple[str, str]:
    url, token = url or os.environ.get("ETLVARS_URL"), os.environ.get("ETLVARS_TOKEN") if token is None else token
    # A script whose token failed to load must not go on as the home's admin.
    if token == "":
        raise Error("The token is empty. Set ETLVARS_TOKEN to one from Settings, or unset it.")
    if url and token:
        return url, token
    try:
        with open(client_path()) as file:
            local = json.load(file)
    except (OSError, ValueError):
        raise Error("No server is known. Run `etlvars up`, or set ETLVARS_URL and ETLVARS_TOKEN.") from None
    # The home's token goes to the home's server only.
    if url and url.rstrip("/") != local["url"].rstrip("/"):
        raise Error(f"Set ETLVARS_TOKEN to a token for {url}.")
    return local["url"], token or local["token"]


class Api:
    """One connection to the API. Routes are relative to /api/v1/. It is not for several threads at once."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 60, agent: str = "etlvars-client"
    ) -> None:
        url, token = _credentials(url, token)
        self.url = url.rstrip("/")
        kinds = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
        try:
            parts = urlsplit(self.url)
            self._connection: http.client.HTTPConnection = kinds[parts.scheme](parts.netloc, timeout=timeout)
        except (KeyError, ValueError, http.client.InvalidURL):
            raise Error(f"{url} is not an address such as https://etlvars.example.com.") from None
        if not (token.isascii() and token.strip().isprintable()):
            raise Error("The token holds characters that no token has.")
        self._root = f"{parts.path}/api/v1/"
        self._headers = {"Authorization": f"Bearer {token.strip()}", "User-Agent": agent}

    def close(self) -> None:
        self._connection.close()

    def get(self, route: str, /, **query: Any) -> Any:
        return self.send("GET", route, query=query)

    def send(
        self,
        method: str,
        route: str,
        body: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        once: bool = False,
    ) -> Any:
        """The JSON reply. Keys of `body` that are None are left out.

        `once` is for a route that honours Idempotency-Key, which makes it safe to ask again.
        """
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": os.urandom(16).hex()} if once else {})
        given = {key: value for key, value in (body or {}).items() if value is not None}
        data = None if body is None else json.dumps(given).encode()
        return self.reply(self.open(method, route, data, query=query, headers=headers))

    def pages(self, route: str, /, **query: Any) -> Iterator[Any]:
        """Every item of a list, page after page."""
        page = self.get(route, **{"limit": 1000} | query)
        yield from page["results"]
        while page["next"]:
            page = self.get(f"{route}?{urlsplit(page['next']).query}")
            yield from page["results"]

    def open(
        self,
        method: str,
        route: str,
        data: bytes | Iterable[bytes] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> http.client.HTTPResponse:
        """A successful response, unread, for uploads and downloads. Only what cannot act twice is tried again."""
        given = {key: _text(value) for key, value in (query or {}).items() if value is not None}
        target = self._root + route + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")
        sent = self._headers | dict(headers or {})
        pauses = list(_PAUSES)
        while True:
            harmless = True  # until something has been sent
            try:
                self._connect()
                harmless = method == "GET" or "Idempotency-Key" in sent
                return self._attempt(method, target, data, sent)
            except (Unreachable, ApiError) as error:
                lasting = isinstance(error, ApiError) and error.status not in _PASSING
                if lasting or not harmless or not pauses or isinstance(error.__cause__, TimeoutError):
                    raise
            time.sleep(pauses.pop(0))

    def content(self, response: http.client.HTTPResponse) -> bytes:
        try:
            return response.read()
        except (OSError, http.client.HTTPException) as error:
            raise self._lost(error) from error

    def reply(self, response: http.client.HTTPResponse) -> Any:
        body = self.content(response)
        try:
            answer = json.loads(body) if body else None
        except ValueError:
            message = f"{self.url} answered {response.status} {response.reason}, and not as etlvars does."
            raise ApiError(message, response.status) from None
        # A request that awaits approval is accepted, and yet not done.
        if response.status >= 202 and isinstance(answer, dict) and answer.keys() == {"error", "code", "details"}:
            raise ApiError(answer["error"], response.status, answer["code"], answer["details"])
        return answer

    def dead_parts(self) -> list[str]:
        """What /healthz finds missing, such as "worker"."""
        self._connect()
        try:
            self._connection.request("GET", f"{urlsplit(self.url).path}/healthz")
            response = self._connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise self._lost(error) from error
        return [part for part, alive in (self.reply(response) or {}).items() if alive is False]

    def _connect(self) -> None:
        if self._connection.sock:
            with selectors.DefaultSelector() as selector:
                selector.register(self._connection.sock, selectors.EVENT_READ)
                if not selector.select(0):
                    return
            self.close()  # the server hung up while we were idle
        try:
            self._connection.connect()
        except OSError as error:
            raise self._lost(error) from error

    def _attempt(self, method: str, target: str, data: Any, headers: dict[str, str]) -> http.client.HTTPResponse:
        try:
            # A server that refuses a large body stops reading it, and its reply says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                self._connection.request(method, target, data, headers)
            response = self._connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise self._lost(error) from error
        if response.status >= 300:
            self.reply(response)
            if self.url.startswith("http:") and response.getheader("Location", "").startswith("https:"):
                raise ApiError(f"{self.url} redirects to HTTPS. Use the public https:// address.", response.status)
            raise ApiError(f"{self.url} answered {response.status} {response.reason}.", response.status)
        return response

    def _lost(self, error: Exception) -> Unreachable:
        self.close()
        return Unreachable(f"{self.url} does not answer: {getattr(error, 'strerror', None) or error}.")


def _text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value
