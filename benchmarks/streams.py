"""Reads and checks a window of a million Kafka messages, beside a consumer that only reads them.

eval "$(.ci/kafka)"; python -m benchmarks.streams
"""

import sys
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import measure
from tests.kafka import Broker, orders
from tests.servers import free_port

START, HOUR, MESSAGES = datetime(2025, 6, 2, tzinfo=UTC), timedelta(hours=1), 1_000_000
# This broker answers a fetch with all of the log that follows, whatever size is asked for.
RESPONSE = 500_000_000  # bytes
BARE = f"""
import sys
from confluent_kafka import Consumer, TopicPartition

address, topic, start = sys.argv[1:]
consumer = Consumer({{"bootstrap.servers": address, "group.id": "bare", "enable.auto.commit": False,
                     "fetch.queue.backoff.ms": 10, "receive.message.max.bytes": {RESPONSE}}})
consumer.assign(consumer.offsets_for_times([TopicPartition(topic, n, int(start)) for n in range(3)]))
left = {MESSAGES}
while left > 0:
    left -= len([message.value() for message in consumer.consume(20_000, 0.1)])
"""
RUN = f"""
import sys, sodagen
(report,) = sodagen.run(sys.argv[1], sys.argv[2], no_store=True, kafka_config=sys.argv[3]).reports
assert report.rows == {MESSAGES} and report.outcome != "error"
"""


def timed(broker, folder, older_hours):
    """The older messages lie a month back, where no check looks."""
    broker.send(url := broker.topic(), orders(START - 720 * HOUR, 60 * older_hours, MESSAGES / 60))
    broker.send(url, orders(START, 96 * 60, 10))
    path, window, config = folder / f"{older_hours}.yml", START + 96 * HOUR, folder / "client.properties"
    config.write_text(f"receive.message.max.bytes={RESPONSE}")
    options = ("--no-llm", "--grain", "60min", "--max-scan-rows", "50000", "-o", path)
    measure(sys.executable, "-m", "sodagen", "suite", url, *options)
    broker.send(url, islice(orders(window, 60, MESSAGES / 56), MESSAGES))
    bare = (broker.address, url.split("/")[-1], str(int(1000 * window.timestamp())))
    return (
        measure(sys.executable, "-c", BARE, *bare),
        measure(sys.executable, "-c", RUN, path, window.isoformat(), config),
    )


def main():
    with TemporaryDirectory() as folder, Broker(Path(folder, "kafka"), free_port()) as broker:
        found = {1 + hours: timed(broker, Path(folder), hours) for hours in (0, 3)}
    print("| Million messages in the topic | `run`, seconds | Peak MiB | Bare consumer, seconds | Ratio |")
    print("|---|---|---|---|---|")
    for size, ((bare, _), (seconds, memory)) in found.items():
        print(f"| {size} | {seconds:.1f} | {memory:,.0f} | {bare:.1f} | {seconds / bare:.1f} |")


if __name__ == "__main__":
    main()
