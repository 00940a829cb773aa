"""Reads a topic by offsets. It joins no group, commits nothing, and creates no topic."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any
from uuid import uuid4

import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from sodagen.errors import InputError, ServiceError, did_you_mean
from sodagen.settings.model import Settings
from sodagen.sources.urls import parse_url

EXAMPLE = "kafka://host:9092/topic"
SECONDS = 10  # without an answer, after which the broker counts as lost
BATCH = 20_000  # messages
BATCH_BYTES = 32_000_000
Offsets = Mapping[int, int]  # by partition
DEFAULTS = {"client.id": "sodagen", "fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
# No file of properties changes these.
FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "enable.metrics.push": False,
}
MESSAGES = {"partition": pl.Int32, "offset": pl.Int64, "millis": pl.Int64, "value": pl.String}


class Broker:
    def __init__(self, url: str, settings: Settings, stopped: Event) -> None:
        address = parse_url(url, settings, EXAMPLE)
        # The URL goes into the checks file.
        if len(address.path) != 1 or "?" in url or "@" in url:
            raise InputError(
                f"A topic is a URL like {EXAMPLE}. Logins and other settings go in --kafka-config."
            )
        self.topic, self._host, self._stopped = (
            address.path[0],
            f"{address.host}:{address.port or 9092}",
            stopped,
        )
        self._errors: list[KafkaError] = []
        own = DEFAULTS | {"bootstrap.servers": self._host} | _properties(settings.kafka_config)
        if self._host not in str(own["bootstrap.servers"]).lower().replace(" ", "").split(","):
            raise InputError(
                f"bootstrap.servers in {settings.kafka_config} lacks {self._host}. Add it there."
            )
        log = logging.getLogger("sodagen.kafka")
        log.handlers, log.propagate = [logging.NullHandler()], False
        more: dict[str, Any] = {
            "group.id": f"sodagen-{uuid4().hex}",
            "error_cb": self._errors.append,
            "logger": log,
        }
        try:
            self._consumer = Consumer(own | FIXED | more)
        except KafkaException as error:
            # Its own text may quote a value.
            named = [key for key in own if key in error.args[0].str()] or ["a setting"]
            raise InputError(
                f"The Kafka client refuses {named[0]}. Correct it in {settings.kafka_config}."
            ) from None
        try:
            self.held = self._held()
        except BaseException:
            self.close()
            raise

    def _held(self) -> tuple[Offsets, Offsets]:
        """Where each partition starts and ends."""
        with self._asking():
            topics = self._consumer.list_topics(timeout=SECONDS).topics
            if self.topic not in topics:
                hint = did_you_mean(self.topic, topics)
                raise InputError(f"{self._host} has no topic {self.topic} that this user may read.{hint}")
            ends = {
                n: self._consumer.get_watermark_offsets(TopicPartition(self.topic, n), SECONDS)
                for n in topics[self.topic].partitions
            }
        return {n: low for n, (low, _) in ends.items()}, {n: high for n, (_, high) in ends.items()}

    def offsets_at(self, millis: int) -> Offsets:
        """Of the first messages with that timestamp or a later one."""
        ends = self.held[1]
        with self._asking():
            found = self._consumer.offsets_for_times(
                [TopicPartition(self.topic, n, millis) for n in ends], SECONDS
            )
            if failed := next((one.error for one in found if one.error), None):
                raise KafkaException(failed)
        return {
            one.partition: ends[one.partition] if one.offset < 0 else min(one.offset, ends[one.partition])
            for one in found
        }

    def messages(self, first: Offsets, end: Offsets) -> Iterator[pl.DataFrame]:
        """In batches of a bounded size, each partition's in their order."""
        left, heard, size = {n for n in first if first[n] < end[n]}, time.monotonic(), 100
        with self._asking():
            self._consumer.assign([TopicPartition(self.topic, n, first[n]) for n in left])
            while left:
                if self._stopped.is_set():
                    raise InterruptedError("it took too long")
                if batch := self._consumer.consume(size, 0.02):
                    frame = pl.DataFrame(
                        [
                            (m.partition(), m.offset(), m.timestamp()[1], _text(m.value()))
                            for m in batch
                            if not m.error()
                        ],
                        MESSAGES,
                        orient="row",
                    )
                    last = frame.group_by("partition").agg(pl.max("offset")).rows()
                    done = {n for n, offset in last if offset + 1 >= end[n]}
                    done |= {_at_its_end(m) for m in batch if m.error()} if len(frame) < len(batch) else set()
                    self._consumer.pause([TopicPartition(self.topic, n) for n in done & left])
                    yield frame.filter(
                        pl.col("offset") < pl.col("partition").replace_strict(end, return_dtype=pl.Int64)
                    )
                    size = max(1, min(BATCH, int(BATCH_BYTES * len(batch) / (frame.estimated_size() + 1))))
                    left, heard = left - done, time.monotonic()
                elif time.monotonic() > heard + SECONDS:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            self._consumer.resume(self._consumer.assignment())
            self._consumer.unassign()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            self._consumer.poll(0)  # which hands over the causes
            causes = " ".join(one.name() for one in (*self._errors, error.args[0]))
            if "AUTH" in causes:
                raise ServiceError(
                    f"{self._host} refused the login. Check the user and its rights in --kafka-config."
                ) from None
            advice = "the certificates in" if "SSL" in causes else "the address, and security.protocol in"
            raise ServiceError(
                f"Cannot read from Kafka at {self._host}. Check {advice} --kafka-config."
            ) from None

    def close(self) -> None:
        self._consumer.close()


def _text(value: bytes | None) -> str | None:
    """What is no UTF-8 is no JSON either."""
    try:
        return None if value is None else value.decode()
    except UnicodeError:
        return ""


def _at_its_end(event: Any) -> int:
    if event.error().code() != KafkaError._PARTITION_EOF:
        raise KafkaException(event.error())
    return int(event.partition())


def _properties(path: Path | None) -> dict[str, str]:
    try:
        lines = path.expanduser().read_text("utf-8-sig").splitlines() if path else []
    except (OSError, UnicodeError):
        raise InputError(
            f"Cannot read {path}. --kafka-config takes a text file with key=value on each line."
        ) from None
    found = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if pair := re.fullmatch(r"([a-z0-9_]+(?:\.[a-z0-9_]+)*)\s*[=:]\s*(.*)", line):
            found[pair[1]] = pair[2]
        elif line and not line.startswith(("#", "!")):  # it may be part of a secret, so it is not shown
            raise InputError(f"Line {number} of {path} is no setting. Write each as key=value, on one line.")
    return found
