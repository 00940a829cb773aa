"""A broker for the tests: noida-db, which speaks Kafka's protocol."""

import json
import os
import random
import socket
import subprocess
import time
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest


class Broker:
    def __init__(self, folder, port):
        if not (program := os.environ.get("TEST_KAFKA")):
            pytest.skip("TEST_KAFKA is not set; .ci/kafka installs the broker")
        self.port, self.address = port, f"127.0.0.1:{port}"
        self.command = [program, "start", "--only", "kafka", "--host", "127.0.0.1"]
        self.command += ["--kafka-port", str(port), "--data-dir", str(folder)]

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(200):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        raise AssertionError("The broker did not start")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def admin(self):
        from confluent_kafka.admin import AdminClient

        return AdminClient({"bootstrap.servers": self.address})

    def topic(self, partitions=3):
        from confluent_kafka.admin import NewTopic

        name, admin = f"orders.v{uuid4().hex[:6]}", self.admin()
        admin.create_topics([NewTopic(name, partitions, 1, config={"retention.ms": "-1"})])[name].result()
        return f"kafka://{self.address}/{name}"

    def send(self, url, messages, partitions=3):
        """Each is a time and a value."""
        from confluent_kafka import Producer

        producer = Producer({"bootstrap.servers": self.address, "linger.ms": 20})
        for n, (at, value) in enumerate(messages):
            body = json.dumps(value).encode() if isinstance(value, dict) else value
            millis = int(1000 * at.timestamp())
            producer.produce(url.rpartition("/")[2], body, partition=n % partitions, timestamp=millis)
            if n % 50_000 == 0:
                producer.flush()
        assert not producer.flush(30)


def orders(start, minutes, per_minute=40):
    for minute in range(minutes):
        first = start + timedelta(minutes=minute)
        rng = random.Random(first.timestamp())
        for second in sorted(rng.uniform(0, 60) for _ in range(round(per_minute * rng.uniform(0.9, 1.1)))):
            at = first + timedelta(seconds=second)
            yield (
                at,
                {
                    "order_id": f"{rng.getrandbits(64):016x}",
                    "placed_at": (at - timedelta(seconds=rng.uniform(0, 3))).isoformat(),
                    "channel": rng.choice(["web", "app", "shop"]),
                    "amount": round(rng.gauss(50, 5), 2),
                    "quantity": rng.randint(1, 5),
                    "shipping": {"express": rng.random() < 0.3},
                },
            )
