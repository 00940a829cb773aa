"""Typed answers from the model, cached on disk and within a time budget."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from sodagen.common.files import write_whole
from sodagen.common.processes import in_turn
from sodagen.errors import ModelError, ModelUnavailable, ServiceError
from sodagen.settings.model import Settings

if TYPE_CHECKING:
    from sodagen.llm.backends import Backend, Message

Reply = TypeVar("Reply", bound=BaseModel)
LONGEST_CALL = 120  # seconds; the first one may have to load the model


class Session:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._backend: Backend | None = None
        self._gone: ModelError | None = None
        # Who insists on the model has chosen to wait for it.
        unlimited = settings.require_llm and "model_seconds" not in settings.model_fields_set
        self._seconds_left = inf if unlimited else settings.model_seconds
        self.switched_off = settings.no_llm
        self.asked = 0
        self.failures: list[str] = []
        if self.switched_off:
            return
        from sodagen.llm.prompts import Prompts  # slow to load

        self._prompts = Prompts(settings.prompts)
        if settings.require_llm:
            try:
                self._connected()
            except ModelError as error:
                self._fail(error)

    def ask(
        self,
        question: str,
        facts: Mapping[str, Any],
        reply: type[Reply],
        schema: dict[str, Any] | None = None,
    ) -> Reply | None:
        """None if the model gave no usable answer. `schema` may be narrower than the reply's own."""
        self.asked += 1
        messages, schema = self._prompts.render(question, facts), schema or reply.model_json_schema()
        key = json.dumps([self._settings.model, self._settings.model_url, messages, schema], sort_keys=True)
        cached = self._settings.cache_dir / "answers" / f"{sha256(key.encode()).hexdigest()}.json"
        with suppress(OSError, ValidationError):
            return reply.model_validate_json(cached.read_bytes())
        try:
            answer = reply.model_validate_json(self._call(messages, schema))
        except ValidationError:
            self._fail(ModelError("its reply did not have the form asked for; a newer server may mend that"))
        except ModelError as error:
            self._fail(error)
        else:
            with suppress(OSError):  # a home folder that cannot be written costs time, not the answer
                cached.parent.mkdir(parents=True, exist_ok=True)
                write_whole(cached, answer.model_dump_json())
            return answer
        return None

    def _connected(self) -> "Backend":
        from sodagen.llm.backends import connect  # slow to load

        self._backend = self._backend or connect(self._settings)
        return self._backend

    def _call(self, messages: "list[Message]", schema: dict[str, Any]) -> str:
        if self._gone:
            raise self._gone
        if self._seconds_left <= 0:
            raise ModelError(
                "its time ran out; raise SODAGEN_MODEL_SECONDS, or run again to go on from the cache"
            )
        # Waiting for another table's question must not use up this table's time.
        with in_turn():
            started = time.monotonic()
            try:
                return self._connected().ask(
                    messages, schema, min(LONGEST_CALL, self._seconds_left / 2 + 0.5)
                )
            except ModelUnavailable as error:
                self._gone = error
                raise
            finally:
                self._seconds_left -= time.monotonic() - started

    def _fail(self, error: ModelError) -> None:
        if self._settings.require_llm:
            raise ServiceError(f"The model is required, but {error}.") from None
        self.failures.append(str(error))
