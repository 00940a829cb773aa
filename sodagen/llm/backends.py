"""Ollama, and any server that speaks OpenAI's chat protocol."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, dropwhile
from math import exp
from typing import Any, Protocol, TypeAlias, TypeVar
from urllib.parse import urlsplit

import httpx

from sodagen.common.web import client_for, client_options
from sodagen.errors import InputError, ModelError, ModelUnavailable
from sodagen.settings.model import Settings

Message: TypeAlias = dict[str, str]
Result = TypeVar("Result")
LONGEST_REPLY = 1_000_000
MOST_TOKENS = 160
CONTEXT = 4096  # one value, as Ollama reloads the model when it changes
PROBE_SECONDS, LOAD_SECONDS = 3, 900
NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
BUSY, MOST_TRIES = (429, 503), 5


@dataclass(frozen=True)
class Said:
    """A reply's text, and the probability that the model gave to the value in it."""

    text: str
    probability: float = 1  # where the server does not tell

    @classmethod
    def of(cls, text: str, tokens: Iterable[tuple[str, float]]) -> "Said":
        """From tokens and their log probabilities. Those of the JSON around the value say nothing."""
        value = dropwhile(lambda token: ":" not in token[0], tokens)
        return cls(text, exp(sum(min(0, log) for token, log in value if any(map(str.isalnum, token)))))


class Backend(Protocol):
    def load(self) -> None:
        """Waits until the model is in memory."""

    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> Said:
        """Raises ModelError and nothing else."""


def connect(settings: Settings) -> Backend:
    if re.search("[:-]cloud$", settings.model, re.IGNORECASE) and not settings.allow_cloud_model:
        raise _cloud(settings)
    return OpenAICompatible(settings) if settings.model_url else Ollama(settings)


def _cloud(settings: Settings) -> ModelUnavailable:
    return ModelUnavailable(
        f"{settings.model} runs in Ollama's cloud, which would take your data off this machine; "
        "choose a local model, or set SODAGEN_ALLOW_CLOUD_MODEL=true"
    )


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", error), "status_code", None)


def _failure(error: Exception) -> ModelError:
    """Servers can echo the prompt in an error, so only its kind is told."""
    if isinstance(error, httpx.TimeoutException):
        return ModelError("it did not answer in time")
    if isinstance(error, ConnectionError | httpx.ConnectError):
        return ModelUnavailable("the connection to its server was lost")
    if (status := _status(error)) in (401, 403, 404):
        return ModelUnavailable(
            f"its server answered {status}; check SODAGEN_MODEL, its address and SODAGEN_MODEL_KEY"
        )
    return ModelError(f"its server answered {status}" if status else "its reply was garbled")


def _patiently(call: Callable[[float], Result], seconds: float) -> Result:
    """`call` takes the seconds that are left. It is tried again while the server says that it is busy."""
    deadline = time.monotonic() + seconds
    for tries in count(1):
        try:
            return call(max(0.1, deadline - time.monotonic()))
        except Exception as error:  # Ollama's client raises errors of six unrelated families
            asked = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
            pause = int(asked) if asked.isdecimal() else 2**tries / 4
            if _status(error) not in BUSY or tries == MOST_TRIES or time.monotonic() + pause > deadline:
                raise _failure(error) from None
            time.sleep(pause)
    raise AssertionError


def ollama_address(host: str | None) -> str:
    """As Ollama reads OLLAMA_HOST: `box` means port 11434, but `http://box` means 80."""
    host = (host or "").strip().strip("\"'")
    parts = urlsplit(host if "://" in host else f"//{host}")
    # The same variable tells the server where to listen.
    name = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname, parts.hostname or "")
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 11434)
    return f"{parts.scheme or 'http'}://{f'[{name}]' if ':' in name else name}:{port}{parts.path.rstrip('/')}"


class Ollama:
    def __init__(self, settings: Settings) -> None:
        self._model = settings.model
        try:
            self._address = ollama_address(settings.ollama_host)
            # The Python client's types drop `remote_host`, which marks a local name for a cloud model.
            with client_for(self._address, None, PROBE_SECONDS, LONGEST_REPLY) as client:
                models = {
                    m["name"].lower(): m for m in client.get("api/tags").raise_for_status().json()["models"]
                }
        except (httpx.HTTPError, InputError, ValueError, LookupError, TypeError, AttributeError):
            raise ModelUnavailable(
                "no Ollama server answers; start it with `ollama serve`, or set OLLAMA_HOST"
            ) from None
        listed = models.get(self._model.lower()) or models.get(f"{self._model.lower()}:latest")
        if not listed:
            raise ModelUnavailable(f"Ollama does not have {self._model}; run `ollama pull {self._model}`")
        if listed.get("remote_host") and not settings.allow_cloud_model:
            raise _cloud(settings)

    def load(self) -> None:
        """Ollama gives up a load when its caller hangs up, so a short wait would never see the end of one."""
        _patiently(lambda seconds: self._chat([], None, seconds), LOAD_SECONDS)

    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> Said:
        reply = _patiently(lambda left: self._chat(messages, schema, left), seconds)
        if reply.done_reason != "stop":
            raise ModelError("its reply was cut off")
        return Said.of(str(reply.message.content or ""), ((t.token, t.logprob) for t in reply.logprobs or ()))

    def _chat(self, messages: Sequence[Message], schema: dict[str, Any] | None, seconds: float) -> Any:
        import ollama  # slow, and it raises on some proxy settings

        options = client_options(seconds, LONGEST_REPLY)
        thinks = "gpt-oss" in self._model  # which cannot be told not to
        # The client would send OLLAMA_API_KEY to whichever host this is.
        options["event_hooks"]["request"] = [lambda request: request.headers.pop("authorization", None)]
        sampling = {
            "temperature": 0,
            "seed": 0,
            "num_ctx": CONTEXT,
            "num_predict": MOST_TOKENS * (8 if thinks else 1),
        }
        with ollama.Client(self._address, **options) as client:
            think: Any = "low" if thinks else False
            return client.chat(
                self._model, messages, format=schema, think=think, options=sampling, logprobs=bool(messages)
            )


class OpenAICompatible:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Not every server knows each of these. Thinking would use up the reply's tokens.
        self._keys: dict[str, Any] = {"temperature": 0, "seed": 0, "max_tokens": MOST_TOKENS, **NO_THINKING}
        self._keys["logprobs"] = True
        address = re.sub(r"(/chat/completions)?/*$", "", settings.model_url or "", count=1)
        self._address = address if urlsplit(address).path else f"{address}/v1"
        self._is_loading()

    def _client(self, seconds: float) -> httpx.Client:
        return client_for(self._address, self._settings.model_key, seconds, LONGEST_REPLY)

    def _is_loading(self) -> bool:
        try:
            with self._client(PROBE_SECONDS) as client:
                response = client.get("models")
        except (httpx.HTTPError, InputError):
            raise ModelUnavailable("no server answers at SODAGEN_MODEL_URL") from None
        return response.status_code == 503 and "loading" in response.text.lower()

    def load(self) -> None:
        deadline = time.monotonic() + LOAD_SECONDS
        while self._is_loading() and time.monotonic() < deadline:
            time.sleep(0.5)

    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> Said:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        request = {"model": self._settings.model, "messages": messages, "response_format": form}
        finish, said = _patiently(lambda left: self._completion(request, left), seconds)
        if finish != "stop":
            raise ModelError("its reply was cut off")
        return said

    def _completion(self, request: dict[str, Any], seconds: float) -> tuple[str, Said]:
        with self._client(seconds) as client:
            while True:
                keys = self._keys
                response = client.post("chat/completions", json=request | keys)
                if (
                    response.status_code not in (400, 422)
                    or (fewer := _without_refused(keys, response.text)) == keys
                ):
                    break
                self._keys = fewer
            choice = response.raise_for_status().json()["choices"][0]
        tokens = ((t["token"], t["logprob"]) for t in (choice.get("logprobs") or {}).get("content") or ())
        return choice.get("finish_reason", "stop"), Said.of(str(choice["message"]["content"]), tokens)


def _without_refused(keys: dict[str, Any], error: str) -> dict[str, Any]:
    """Those that the error names, or else those on thinking."""
    refused = [key for key in keys if key in error] or list(NO_THINKING)
    # A model that wants the newer key thinks, and counts that too.
    newer = {"max_completion_tokens": 8 * MOST_TOKENS} if "max_tokens" in refused else {}
    return {key: value for key, value in keys.items() if key not in refused} | newer
