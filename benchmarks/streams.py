"""Reads and checks a window of a million Kafka messages, beside a consumer that only reads them.

eval "$(.ci/kafka)"; python -m benchmarks.streams
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import measure
from tests.kafka import Broker, orders
from tests.servers import free_port

START, HOUR, MESSAGES = datetime(2025, 6, 2, tzinfo=UTC), timedelta(hours=1), 1_000_000
BARE = f"""
import sys
from confluent_kafka import Consumer, TopicPartition

address, topic, start = sys.argv[1:]
consumer = Consumer({{"bootstrap.servers": address, "group.id": "bare", "enable.auto.commit": False,
                     "fetch.queue.backoff.ms": 10}})
consumer.assign(consumer.offsets_for_times([TopicPartition(topic, n, int(start)) for n in range(3)]))
left = {MESSAGES} * 0.98
while left > 0:
    left -= len([message.value() for message in consumer.consume(20_000, 0.1)])
"""
RUN = f"""
import sys, sodagen
(report,) = sodagen.run(sys.argv[1], sys.argv[2], no_store=True).reports
assert report.rows > {MESSAGES} * 0.98 and report.outcome != "error"
"""


def main():
    with TemporaryDirectory() as folder, Broker(Path(folder, "kafka"), free_port()) as broker:
        broker.send(url := broker.topic(), orders(START, 96 * 60, 10))
        path, window = Path(folder, "orders.yml"), START + 100 * HOUR
        measure(sys.executable, "-m", "sodagen", "suite", url, "--no-llm", "-o", path)
        broker.send(url, orders(window, 60, MESSAGES / 60))
        run = (sys.executable, "-c", RUN, path, window.isoformat())
        millis = str(int(1000 * window.timestamp()))
        found = {
            "A bare consumer": measure(
                sys.executable, "-c", BARE, broker.address, url.split("/")[-1], millis
            ),
            "`run`": measure(*run),
        }
        broker.send(url, orders(window + HOUR, 180, MESSAGES / 60))
        found["`run`, on a topic of four times the size"] = measure(*run)
    print("| Case | Seconds | Peak MiB | Time against the consumer |\n|---|---|---|---|")
    for case, (seconds, memory) in found.items():
        print(f"| {case} | {seconds:.1f} | {memory:,.0f} | {seconds / found['A bare consumer'][0]:.1f} |")


if __name__ == "__main__":
    main()
