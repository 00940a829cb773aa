"""Ollama, and any server that speaks OpenAI's chat protocol."""

import re
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias
from urllib.parse import urlsplit

import httpx

from sodagen.common.web import client_for, client_options
from sodagen.errors import InputError, ModelError, ModelUnavailable
from sodagen.settings.model import Settings

Message: TypeAlias = dict[str, str]
LONGEST_REPLY = 1_000_000
MOST_TOKENS = 160
CONTEXT = 4096  # one value, as Ollama reloads the model when it changes
PROBE_SECONDS = 3


class Backend(Protocol):
    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> str:
        """The reply's text. Raises ModelError and nothing else."""


def connect(settings: Settings) -> Backend:
    if re.search("[:-]cloud$", settings.model, re.IGNORECASE) and not settings.allow_cloud_model:
        raise _cloud(settings)
    return OpenAICompatible(settings) if settings.model_url else Ollama(settings)


def _cloud(settings: Settings) -> ModelUnavailable:
    return ModelUnavailable(
        f"{settings.model} runs in Ollama's cloud, which would take your data off this machine; "
        "choose a local model, or set SODAGEN_ALLOW_CLOUD_MODEL=true"
    )


def _failure(error: Exception) -> ModelError:
    """Servers can echo the prompt in an error, so only its kind is told."""
    if isinstance(error, httpx.TimeoutException):
        return ModelError("it did not answer in time")
    if isinstance(error, ConnectionError | httpx.ConnectError):
        return ModelUnavailable("the connection to its server was lost")
    status = getattr(error, "status_code", None) or getattr(
        getattr(error, "response", None), "status_code", None
    )
    if status in (401, 403, 404):
        return ModelUnavailable(
            f"its server answered {status}; check SODAGEN_MODEL, its address and SODAGEN_MODEL_KEY"
        )
    return ModelError(f"its server answered {status}" if status else "its reply was garbled")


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

    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> str:
        options = client_options(seconds, LONGEST_REPLY)
        thinks = "gpt-oss" in self._model  # which cannot be told not to
        # The client would send OLLAMA_API_KEY to whichever host this is.
        options["event_hooks"]["request"] = [lambda request: request.headers.pop("authorization", None)]
        try:
            import ollama  # slow, and it raises on some proxy settings

            with ollama.Client(self._address, **options) as client:
                reply = client.chat(
                    self._model,
                    messages,
                    format=schema,
                    think="low" if thinks else False,
                    options={
                        "temperature": 0,
                        "seed": 0,
                        "num_ctx": CONTEXT,
                        "num_predict": MOST_TOKENS * (8 if thinks else 1),
                    },
                )
        except Exception as error:  # the client raises errors of six unrelated families
            raise _failure(error) from None
        if reply.done_reason != "stop":
            raise ModelError("its reply was cut off")
        return reply.message.content or ""


class OpenAICompatible:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._no_thinking = settings, {"reasoning_effort": "none"}
        address = re.sub(r"(/chat/completions)?/*$", "", settings.model_url or "", count=1)
        self._address = address if urlsplit(address).path else f"{address}/v1"
        try:
            with self._client(PROBE_SECONDS) as client:
                client.get("models")
        except (httpx.HTTPError, InputError):
            raise ModelUnavailable("no server answers at SODAGEN_MODEL_URL") from None

    def _client(self, seconds: float) -> httpx.Client:
        return client_for(self._address, self._settings.model_key, seconds, LONGEST_REPLY)

    def ask(self, messages: Sequence[Message], schema: dict[str, Any], seconds: float) -> str:
        request = {
            "model": self._settings.model,
            "messages": messages,
            "temperature": 0,
            "seed": 0,
            "max_tokens": MOST_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
        }
        try:
            with self._client(seconds) as client:
                # Thinking would use up the reply's tokens, but not every server knows this key.
                response = client.post("chat/completions", json=request | self._no_thinking)
                if response.status_code in (400, 422) and self._no_thinking:
                    self._no_thinking, response = {}, client.post("chat/completions", json=request)
                choice = response.raise_for_status().json()["choices"][0]
            finish, text = choice.get("finish_reason", "stop"), str(choice["message"]["content"])
        except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise _failure(error) from None
        if finish != "stop":
            raise ModelError("its reply was cut off")
        return text
