"""A model on an OpenAI-compatible server. All that phier sends to one goes through here."""

from __future__ import annotations

import asyncio
import base64
import ipaddress
import math
import os
import re
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from phier.core.errors import ConfigError, LanguageModelError

KEY, KEYS_SERVER, OPENAI = "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"
# The library adds others from the environment, such as an organisation's id, whichever server it talks to.
SENT_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
# llama.cpp and vLLM give the probabilities from before the temperature. A server that has none ignores the request.
MEASURING: dict[str, Any] = {"temperature": 0, "logprobs": True, "top_logprobs": 5}

Value = TypeVar("Value")


class _Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None


class _Tokens(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message
    logprobs: _Tokens | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class Reply(NamedTuple):
    text: str  # without the model's thinking
    chance: float | None = None  # of its first word, if the server tells


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @staticmethod
    def of(url: str) -> Origin | None:
        """None unless the URL is no more than a server and a path."""
        try:
            parts = urlsplit(url)
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        except (ValueError, KeyError):
            return None
        plain = parts.scheme in ("http", "https") and not re.search(r"[@?#\\\s]", url)
        return Origin(parts.scheme, parts.hostname, port) if parts.hostname and plain else None

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def key_for(origin: Origin) -> str:
    """The key in the environment, if it is for this server and cannot be read on the way."""
    is_its_own = origin == Origin.of(os.environ.get(KEYS_SERVER, "").strip() or OPENAI)
    key = os.environ.get(KEY, "").strip() if is_its_own and (origin.scheme == "https" or origin.is_local) else ""
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigError(f"{KEY} holds a space or a character that no key has. Copy the key again")
    return key


class Server:
    def __init__(self, name: str, url: str, retries: int = 0) -> None:
        url = url.strip().rstrip("/").removesuffix("/chat/completions")
        if not (origin := Origin.of(url)):
            raise ConfigError(
                "the server's URL is not like http://localhost:11434/v1. "
                f"Give one without a password or a query; a key goes in {KEY}"
            )
        import openai

        self.name, self.url, self._key, self._measures = name, url, key_for(origin), True
        http = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            trust_env=origin.scheme == "https" and not origin.is_local,  # a proxy would read what is sent in the clear
            event_hooks={"request": [self._set_headers]},
        )
        client = openai.AsyncOpenAI(base_url=url, api_key="unused", max_retries=retries, timeout=None, http_client=http)
        self._post = partial(client.post, "/chat/completions", cast_to=str)
        self._loop = _loop(os.getpid())

    def start(self, work: Coroutine[Any, Any, Value]) -> Future[Value]:
        """Run a coroutine that awaits replies. Cancelling it closes its connections, so the server can stop too."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def reply(self, prompt: str, jpeg: bytes | None = None) -> Reply:
        """It waits without limit. A reply about a picture is asked for with its probabilities."""
        import openai

        content: object = prompt
        if jpeg:  # first, so that a server which caches prefixes reads it once for several questions
            image = {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}
            content = [{"type": "image_url", "image_url": image}, {"type": "text", "text": prompt}]
        # No limit on tokens, which a reasoning model would spend on thinking.
        request = {"model": self.name, "messages": [{"role": "user", "content": content}]}
        options = MEASURING if jpeg and self._measures else {}
        try:
            try:
                body = await self._post(body=request | options)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not any(option in error.response.text for option in options):
                    raise
                body, self._measures = await self._post(body=request), False
        except openai.APIStatusError as error:
            raise LanguageModelError(self._refusal(error.status_code, error.response.text)) from None
        except openai.APIError as error:
            cause = error.__cause__ or error
            raise LanguageModelError(f"{self.url} cannot be reached ({cause!s:.100}). Check the server") from None
        return _read(body)

    async def _set_headers(self, request: Any) -> None:
        for header in [one for one in request.headers if one.lower() not in SENT_HEADERS]:
            del request.headers[header]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _refusal(self, status: int, body: str) -> str:
        if status < 400:
            return f"{self.url} redirects ({status}), which is not followed. Give the server's own URL"
        if status in (401, 403) and self._key:
            return f"{self.url} refuses the key ({status}). Check {KEY}"
        if status in (401, 403):
            return (
                f"{self.url} wants a key ({status}). {KEY} is sent only to the server that {KEYS_SERVER} names, "
                "and only over https or within this computer"
            )
        if status == 429:
            return f"{self.url} limits the rate (429). Ask less often"
        said = " ".join((body.replace(self._key, "...") if self._key else body).split())
        return f"{self.url} answers {status}: {said!r:.200}. Check the server, its URL and the model's name"


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork has no threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="phier-server", daemon=True).start()
    return loop


def _read(body: str) -> Reply:
    """What is no completion is an empty reply."""
    try:
        choice = _Completion.model_validate_json(body).choices[0]
    except ValidationError:
        return Reply("")
    text = (choice.message.content or "").rpartition("</think>")[2].partition("<think>")[0].strip()
    tokens, words = (choice.logprobs and choice.logprobs.content) or [], re.sub(r"^\W+", "", text)
    # The tokens may include the thinking, so the reply is looked for from their end.
    before = "".join(one.token for one in tokens).rfind(words)
    for token in tokens if words and before >= 0 else ():
        if (before := before - len(token.token)) < 0:
            return Reply(text, _chance(token))
    return Reply(text)


def _chance(token: _Token) -> float:
    """With its other spellings, as "Yes" has " yes"."""
    alike = (one for one in token.top_logprobs or () if one.token.strip().lower() == token.token.strip().lower())
    return min(max(math.exp(min(token.logprob, 0)), sum(math.exp(min(one.logprob, 0)) for one in alike)), 1.0)
