"""Kafka topics: windows, the checks that only a stream has, and `run --follow`."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import polars as pl
import pytest
from kafka import Broker, orders
from servers import free_port

import sodagen
from sodagen import following

pytestmark = pytest.mark.warehouse
START, MINUTE = datetime(2025, 6, 28, 3, tzinfo=UTC), timedelta(minutes=1)  # a Saturday
FITTED = 400  # minutes


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka"), free_port()) as own:
        yield own


def window(n):
    """The start of the nth after the fit."""
    return START + (FITTED + 5 * n) * MINUTE


def changed(messages, **values):
    return [(at, value | {key: own(at, value) for key, own in values.items()}) for at, value in messages]


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_an_ordinary_window_is_quiet_and_each_broken_one_is_explained(broker, make):
    broker.send(url := broker.topic(), orders(START, FITTED))
    made = make(url, no_llm=True)
    path = made.save("orders.yml")
    assert made.suite.plan.grain.name == "5min"
    faults = {
        None: list,
        "Every message can be parsed": lambda own: [
            (at, b"\xff{" if n % 3 else v) for n, (at, v) in enumerate(own)
        ],
        "Messages are not late": lambda own: changed(
            own, placed_at=lambda at, _: (at - 20 * MINUTE).isoformat()
        ),
        "The stream has not stopped": lambda own: own[: len(own) // 3],
        "The window has rows": lambda own: [],
        "amount is always filled in": lambda own: changed(
            own, amount=lambda _, v: None if v["channel"] == "app" else v["amount"]
        ),
    }
    for n, fault in enumerate(faults.values()):
        broker.send(url, [*fault(list(orders(window(4 * n), 5))), *orders(window(4 * n + 1), 15)])
    reports = sodagen.run(path, [window(4 * n) for n in range(len(faults))]).reports
    assert not reports[0].problems, str(reports[0])
    for name, report in zip(list(faults)[1:], reports[1:], strict=True):
        assert name in {one.name for one in report.problems}, str(report)
    assert reports[-1].problems[0].place == {"channel": ["app"]}
    assert str(reports[1].period) == "2025-06-28T10:00"
    assert not broker.admin().list_consumer_groups().result().valid


def test_a_message_that_comes_late_or_has_another_type_is_counted_in_the_window_in_which_it_came(broker):
    broker.send(url := broker.topic(), orders(START, FITTED))
    path = sodagen.suite(url, no_llm=True, exclude_columns="placed_at").save("orders.yml")
    own = list(orders(window(0), 5))
    late = [(at - 60 * MINUTE, value) for at, value in own[30:60]]
    tombstone, retyped = (own[70][0], None), (own[70][0], own[70][1] | {"quantity": "2"})
    broker.send(url, [*own[:30], *late, *own[60:70], tombstone, retyped, *own[71:]])
    (report,) = sodagen.run(path, window(0)).reports
    values = {one.name: one.value for one in report.problems}
    assert report.rows == len(own) and values["Every message can be parsed"] == 1
    assert values["Messages are not late"] == pytest.approx(3600 * 30 / len(own), rel=0.05)


def test_a_message_that_comes_after_its_window_was_checked_is_counted_in_the_next(broker):
    broker.send(url := broker.topic(), orders(START, FITTED))
    path = sodagen.suite(url, no_llm=True).save("orders.yml")
    broker.send(url, first := list(orders(window(0), 5)))
    assert sodagen.run(path, window(0)).exit_code == 0
    broker.send(url, late := [(window(0) + 4 * MINUTE, b"{")] * 60)

    def checked(n):
        (report,) = sodagen.run(path, window(n)).reports
        return report.rows, {one.name: one.value for one in report.problems}["Every message can be parsed"]

    assert checked(1) == (60, 60)
    broker.send(url, [*late, *(third := list(orders(window(2), 5)))])
    assert checked(2) == (len(third) + 60, 60)
    assert checked(0) == (len(first) + 120, 120)


@pytest.mark.parametrize("line", ["sasl.password hunter2", '  password="hunter2";', "MIIhunter2=="])
def test_a_line_that_the_client_cannot_take_is_not_shown(broker, tmp_path, line):
    (config := tmp_path / "client.properties").write_text(f"client.id: mine\n{line}\n")
    with pytest.raises(sodagen.InputError) as error:
        sodagen.plan(broker.topic(), kafka_config=config)
    assert "client.properties" in str(error.value) and "hunter2" not in str(error.value)


def test_only_the_newest_messages_are_fitted_on_past_the_cap(broker):
    broker.send(url := broker.topic(), orders(START, FITTED))
    plan = sodagen.plan(url, max_scan_rows=4000)
    assert plan.grain.name == "1min" and 3800 < sum(plan.counts) <= 4000
    assert plan.periods[-1] == (window(0) - MINUTE).replace(tzinfo=None)


def test_follow_survives_a_lost_broker_and_a_restart_and_checks_each_window_once(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("sodagen.sources.kafka.broker.SECONDS", 1)
    own = Broker(tmp_path / "kafka", free_port())

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return times[0] + MINUTE

    def sleep(_):
        del times[0]
        if not times:
            raise SystemExit(0)
        if times[0] == window(3):
            own.__exit__()
        elif own.process.poll() is not None:
            own.__enter__()

    monkeypatch.setattr(following, "datetime", Clock)
    monkeypatch.setattr(following, "time", type("Time", (), {"sleep": staticmethod(sleep)}))
    with own:
        own.send(url := own.topic(), orders(START, FITTED))
        sodagen.suite(url, no_llm=True).save("orders.yml")
        own.send(url, orders(window(0), 40))
        times = [window(1), window(1), window(2), window(3), window(4)]
        first = cli("run", "orders.yml", "--follow")[1]
        sodagen.run("orders.yml", window(5))
        times = [window(7)]
        second = cli("run", "orders.yml", "--follow")[1]
    assert "Cannot read from Kafka" in first and not sodagen.incidents()
    checked = pl.Series([first + second]).str.extract_all(r"2025-06-28T\d\d:\d\d(?: \(orders)")[0]
    starts = [datetime.fromisoformat(text[:16]).replace(tzinfo=UTC) for text in checked]
    assert starts[0] == window(0) and starts[-1] == window(6)
    assert all(after - before == 5 * MINUTE for before, after in pairwise(starts))


def test_a_mistyped_topic_is_not_created(broker):
    url = broker.topic()
    with pytest.raises(sodagen.InputError, match="Did you mean orders"):
        sodagen.suite(url + "x")
    assert url.rpartition("/")[2] + "x" not in broker.admin().list_topics(timeout=5).topics
    with pytest.raises(sodagen.InputError, match="no JSON objects"):
        sodagen.suite(url)


@pytest.mark.parametrize(
    "lines, words",
    [
        (
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=ann\nsasl.password=hunter2",
            "kafka-config",
        ),
        ("# TLS\nsecurity.protocol = SSL", "kafka-config"),
        ("security.protocol=hunter2", "refuses security.protocol"),
        ("bootstrap.servers=127.0.0.1:1\nsasl.password=hunter2", "bootstrap.servers in"),
    ],
)
def test_the_clients_properties_reach_it_and_are_never_printed(
    cli, closed_port, lines, words, monkeypatch, tmp_path
):
    monkeypatch.setattr("sodagen.sources.kafka.broker.SECONDS", 0.5)
    (tmp_path / "k.properties").write_text(lines)
    code, out, err = cli(
        "suite", f"kafka://127.0.0.1:{closed_port}/t", "--kafka-config", str(tmp_path / "k.properties")
    )
    assert code in (2, 3) and words in err and "hunter2" not in out + err


def test_a_login_in_the_url_is_refused(cli, closed_port):
    code, out, err = cli("suite", f"kafka://ann:hunter2@127.0.0.1:{closed_port}/t")
    assert code == 2 and "--kafka-config" in err and "hunter2" not in out + err
