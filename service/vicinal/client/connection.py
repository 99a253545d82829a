"""Requests to one server: sent again where that is safe, and failing with typed errors."""

import json
import os
import random
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import count
from typing import Any, Literal
from urllib.parse import quote

import httpx
import orjson

from vicinal.client.bodies import Body, Progress, given, plain
from vicinal.client.errors import Unreachable
from vicinal.errors import Invalid, Throttled, TooLarge, Unauthenticated, Unavailable, VicinalError

DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT_SECONDS = 600.0
RETRIES = 3

Repeat = Literal["freely", "with_key", "never"]
"""Whether a request that may have been carried out can be sent again."""

_CONNECT_SECONDS = 10.0
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30


def route(*steps: object) -> str:
    """A path under /v1, in which no name can add or remove a step."""
    if unusable := {"", ".", ".."} & set(map(str, steps)):
        raise Invalid(f"A name starts with a letter or a digit, but this is {unusable.pop()!r}.")
    return "/".join(["/v1", *(quote(str(step), safe=":") for step in steps)])


class Connection:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        retries: int = RETRIES,
    ) -> None:
        self.url = _checked_url(url or os.environ.get("VICINAL_URL") or DEFAULT_URL)
        self.api_key = _checked_key(api_key or os.environ.get("VICINAL_API_KEY", ""))
        self.timeout, self.retries = timeout, retries
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.api_key}"},
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # Loading certificates is slow, and plain HTTP needs none. This context trusts nobody.
            verify=self.url.startswith("https") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self.api_key, self.timeout, self.retries)

    def close(self) -> None:
        self._http.close()

    @cached_property
    def limits(self) -> dict[str, int]:
        return dict(self.call("GET", route("usage"))["limits"])

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Body | None = None,
        *,
        repeat: Repeat = "freely",
        if_match: int | str | None = None,
        progress: Progress | None = None,
    ) -> Any:
        """The JSON of the answer, or None if it is empty."""
        headers = {} if if_match is None else {"If-Match": str(if_match)}
        if repeat == "with_key":
            headers["Idempotency-Key"] = os.urandom(16).hex()
        response = self._send(method, path, query, headers, repeat, body, progress)
        try:
            return orjson.loads(response.content) if response.content else None
        except orjson.JSONDecodeError:
            raise self._stranger(response) from None

    def post_for_file(self, path: str, query: Mapping[str, Any], body: Body) -> dict[str, Any]:
        """The report that comes with a file, and the file as its `content`."""
        response = self._send("POST", path, query, {}, "freely", body)
        if "Vicinal-Report" not in response.headers:
            raise self._stranger(response)
        return {**orjson.loads(response.headers["Vicinal-Report"]), "content": response.content}

    def post_for_arrow(self, path: str, query: Mapping[str, Any], body: Body) -> bytes:
        response = self._send("POST", path, {**query, "answer": "arrow"}, {}, "freely", body)
        if "arrow" not in response.headers.get("Content-Type", ""):
            raise self._stranger(response)
        return response.content

    def download(self, path: str, query: Mapping[str, Any]) -> Iterator[bytes]:
        response = self._send("GET", path, query, {}, "freely", stream=True)
        with closing(response), self._typed_failures():
            yield from response.iter_bytes()

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        headers: dict[str, str],
        repeat: Repeat,
        body: Body | None = None,
        progress: Progress | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        if body is not None:
            headers |= {"Content-Type": body.media_type, "Content-Length": str(len(body))}
        parameters, attempts = _parameters(query or {}), count()
        while True:
            content = None if body is None else body.chunks(progress)
            request = self._http.build_request(
                method, path, params=parameters, headers=headers, content=content
            )
            try:
                with self._typed_failures():
                    response = self._http.send(request, stream=stream)
                    if response.is_success:
                        return response
                    response.read()
                raise self._error_in(response)
            except (Throttled, Unavailable) as error:
                attempt = next(attempts)
                if attempt >= self.retries or not _may_retry(error, repeat):
                    raise
                backoff = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
                time.sleep((error.retry_after or 0) + backoff * random.uniform(0.5, 1))

    @contextmanager
    def _typed_failures(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"There is no answer from {self.url}: {cause}.") from error

    def _error_in(self, response: httpx.Response) -> VicinalError:
        from vicinal.schemas.problem import Problem

        header = response.headers.get("Retry-After", "")
        retry_after = int(header) if header.isdecimal() else None
        try:
            return Problem.model_validate_json(response.content).as_error(retry_after)
        except ValueError:
            return self._stranger(response, retry_after)

    def _stranger(self, response: httpx.Response, retry_after: int | None = None) -> VicinalError:
        """A proxy's own error, or the answer of some other service."""
        kind = {413: TooLarge, 429: Throttled}.get(response.status_code, Unreachable)
        status = f"{response.status_code} {response.reason_phrase}"
        return kind(f"{self.url} answered {status}, but not as Vicinal does.", (), retry_after)


def _may_retry(error: VicinalError, repeat: Repeat) -> bool:
    if (error.retry_after or 0) > _LONGEST_PAUSE_SECONDS:
        return False
    if isinstance(error.__cause__, httpx.ReadTimeout):  # The caller's patience is spent.
        return False
    never_sent = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
    return repeat != "never" or never_sent or isinstance(error, Throttled)


def _parameters(query: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in plain(given(query)).items()
    }


def _checked_url(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise Invalid(f"The server's URL must look like {DEFAULT_URL}, but it is {url!r}.")
    return str(parsed).rstrip("/")


def _checked_key(key: str) -> str:
    key = key.strip()
    if not key:
        raise Unauthenticated(
            "There is no API key. Set VICINAL_API_KEY; `vicinal accounts create NAME` makes one."
        )
    if not (key.isascii() and key.isprintable()):
        raise Unauthenticated("An API key is one line of ASCII text, and this one is not.")
    return key
