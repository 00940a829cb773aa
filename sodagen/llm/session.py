"""Typed answers from the model: kept in a checks file, cached on disk, and within a time budget."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sodagen.common.files import write_whole
from sodagen.common.processes import in_turn
from sodagen.common.progress import remark, steps, working
from sodagen.errors import ModelError, ModelUnavailable, ServiceError
from sodagen.settings.model import Settings

if TYPE_CHECKING:
    from sodagen.llm.backends import Backend, Message

UNLIMITED = 86_400  # seconds


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    # What stands for "cannot tell", and the probability below which any other answer counts as that.
    unknown: ClassVar[object] = None
    least_probability: ClassVar[float] = 0

    def is_sure(self, probability: float) -> bool:
        return probability >= self.least_probability


Reply = TypeVar("Reply", bound=Answer)


@dataclass(frozen=True)
class Ask:
    key: str  # under which a checks file keeps the answer; empty if it does not
    facts: Mapping[str, Any]


class Session:
    def __init__(
        self,
        settings: Settings,
        kept: Mapping[str, Any] | None = None,
        release: Callable[[], None] = lambda: None,
    ) -> None:
        """`release` is called before the model is, so that no database waits for it."""
        self._settings, self._kept, self._release = settings, dict(kept or {}), release
        self._backend: Backend | None = None
        self._gone: ModelError | None = None
        # Who insists on the model has chosen to wait for it.
        unlimited = settings.require_llm and "model_seconds" not in settings.model_fields_set
        self._seconds = self._seconds_left = UNLIMITED if unlimited else settings.model_seconds
        self.asked, self.failures, self.answers = 0, list[str](), dict[str, Any]()
        if settings.no_llm:
            return
        from sodagen.llm.prompts import Prompts  # slow to load

        self._prompts = Prompts(settings.prompts)
        if settings.require_llm:
            try:
                self._connected()
            except ModelError as error:
                self._fail(error)

    @property
    def has_model(self) -> bool:
        return not (self._settings.no_llm or self._gone)

    @property
    def may_answer(self) -> bool:
        return self.has_model or bool(self._kept)

    def ask(self, question: str, facts: Mapping[str, Any], reply: type[Reply]) -> Reply | None:
        """For a person's own rule, which has its own time whatever the other questions took."""
        left, self._seconds_left = self._seconds_left, self._seconds
        try:
            return self.ask_each(question, [Ask("", facts)], reply)[0]
        finally:
            self._seconds_left = left

    def ask_each(self, question: str, asks: Sequence[Ask], reply: type[Reply]) -> list[Reply | None]:
        """None where there is no usable answer. Of one kind together, as the server reuses the start."""
        found = [self._known(question, ask, reply) for ask in asks]
        if (open_ := [n for n, one in enumerate(found) if not one]) and not self._settings.no_llm:
            self.asked += len(open_)
            with self._timed() as deadline, ThreadPoolExecutor(self._settings.model_parallel) as pool:
                try:
                    calls = [(n, pool.submit(self._call, question, asks[n], reply, deadline)) for n in open_]
                    for n, call in steps(calls, f"Asking about {question}"):
                        found[n] = call.result()
                finally:
                    pool.shutdown(cancel_futures=True)
        for ask, answer in zip(asks, found, strict=True):
            if answer and ask.key:
                self._kept[ask.key] = self.answers[ask.key] = answer.model_dump()
        return found

    def tell_failures(self) -> None:
        if self.failures:
            count = f"{len(self.failures)} of {self.asked} questions"
            remark(f"Rules answered {count} for the model: {self.failures[-1]}.")

    def _known(self, question: str, ask: Ask, reply: type[Reply]) -> Reply | None:
        with suppress(KeyError, ValidationError):
            return reply.model_validate(self._kept[ask.key])
        if not self._settings.no_llm:
            with suppress(OSError, ValueError, TypeError):
                return _read(
                    reply, **json.loads(self._cached(*self._request(question, ask, reply)).read_bytes())
                )
        return None

    def _request(self, question: str, ask: Ask, reply: type[Reply]) -> "tuple[list[Message], dict[str, Any]]":
        return self._prompts.render(question, ask.facts), reply.model_json_schema()

    def _cached(self, messages: "list[Message]", schema: dict[str, Any]) -> Path:
        key = json.dumps([self._settings.model, self._settings.model_url, messages, schema], sort_keys=True)
        return self._settings.cache_dir / "answers" / f"{sha256(key.encode()).hexdigest()}.json"

    @contextmanager
    def _timed(self) -> Iterator[float]:
        """Neither loading the model nor waiting for another table's questions uses up this table's time."""
        self._release()
        with in_turn():
            with suppress(ModelError):  # each question tells of it
                self._connected()
            started = time.monotonic()
            try:
                yield started + self._seconds_left
            finally:
                self._seconds_left -= time.monotonic() - started

    def _connected(self) -> "Backend":
        from sodagen.llm.backends import connect  # slow to load

        if self._gone:
            raise self._gone
        if not self._backend:
            try:
                backend = connect(self._settings)
                self._release()
                with working("Loading the model"):
                    backend.load()
            except ModelError as error:
                self._gone = error
                raise
            self._backend = backend
        return self._backend

    def _call(self, question: str, ask: Ask, reply: type[Reply], deadline: float) -> Reply | None:
        messages, schema = self._request(question, ask, reply)
        try:
            backend = self._connected()
            if (seconds := deadline - time.monotonic()) <= 0:
                raise ModelError(
                    "its time ran out; raise SODAGEN_MODEL_SECONDS, or run again to go on from the cache"
                )
            said = asdict(backend.ask(messages, schema, seconds))
            answer = _read(reply, **said)
        except ValidationError:
            self._fail(ModelError("its reply did not have the form asked for; a newer server may fix that"))
        except ModelError as error:
            self._gone = error if isinstance(error, ModelUnavailable) else self._gone
            self._fail(error)
        else:
            with suppress(OSError):  # a home folder that cannot be written costs time, not the answer
                (cached := self._cached(messages, schema)).parent.mkdir(parents=True, exist_ok=True)
                write_whole(cached, json.dumps(said))
            return answer
        return None

    def _fail(self, error: ModelError) -> None:
        if self._settings.require_llm:
            raise ServiceError(f"The model is required, but {error}.") from None
        self.failures.append(str(error))


def _read(reply: type[Reply], text: str, probability: float) -> Reply:
    answer = reply.model_validate_json(text)
    return (
        answer if answer.is_sure(probability) else reply(**dict.fromkeys(reply.model_fields, reply.unknown))
    )
