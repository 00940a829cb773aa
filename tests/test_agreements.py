"""Totals that have always agreed between tables become checks, and one fault is one incident."""

from functools import cache
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.recording.store.database import existing_store
from sodagen.running.order import lock_beside
from sodagen.settings.loading import load_settings

DAY, TODAY, AMOUNT = pl.col("day"), pl.col("day") == LAST, pl.col("amount")


@cache
def orders(days=60, seed=0):
    states = one_of("paid", "new", "void", weights=[6, 3, 1])
    return daily(
        days, 50, seed, order_id=counter(), country=one_of(*"DFIP"), status=states, amount=around(50, 9)
    )


def mart(frame):
    paid = frame.filter(status="paid").group_by("day", "country")
    return paid.agg(revenue=AMOUNT.sum().round(2), sales=pl.len(), mean_amount=AMOUNT.mean()).sort(
        "day", "country"
    )


def write(**tables):
    Path("data").mkdir(exist_ok=True)
    for name, frame in tables.items():
        frame.write_parquet(f"data/{name}.parquet")


@pytest.fixture
def found(cli):
    def generate(*options, **tables):
        write(**tables)
        assert cli("suite", "data/*", "-o", "checks", "--no-llm", *options)[0] == 0
        return {
            (path.stem, one.get("column")): one
            for path in Path("checks").glob("*.yml")
            for one in lock_beside(path).options.get("totals", ())
        }

    return generate


def alerts():
    with existing_store(load_settings()).reading() as connection:
        return [
            text for (text,) in connection.exec_driver_sql("SELECT text FROM sodagen_alerts WHERE text <> ''")
        ]


@pytest.mark.slow
def test_a_marts_sums_and_counts_are_found_with_their_condition_and_segment(found, cli):
    totals = found(orders=orders(), mart=mart(orders()), others=orders(seed=1))
    assert totals.keys() == {("mart", "revenue"), ("mart", "sales")}
    assert {(one["other_where"], *one["by"]) for one in totals.values()} == {("status = 'paid'", "country")}
    assert (
        found() == totals
        and cli("suite", "data/mart.parquet", "-o", "checks/mart.yml", "--no-llm", "--check")[0] == 0
    )
    swapped = pl.col("country").replace({"D": "F", "F": "D"})
    write(mart=changed(mart(orders()), "country", swapped, TODAY))
    (cause,) = sodagen.run("checks/mart.yml", LAST, no_store=True).reports[0].causes
    assert cause[0].outcome == "fail" and "They differ for country" in cause[0].explanation


def test_nothing_is_looked_for_when_asked_not_to(found):
    assert not found("--no-totals", orders=orders(), mart=mart(orders()))


@pytest.mark.slow
def test_an_old_incident_is_forgiven_but_a_total_that_often_differs_is_none(found):
    once = changed(mart(orders()), "revenue", pl.col("revenue") / 2, ago(20) == DAY)
    often = changed(once, "sales", pl.col("sales") + 1, DAY.dt.day() < 8)
    assert found(orders=orders(), mart=often).keys() == {("mart", "revenue")}


@pytest.mark.slow
def test_a_monthly_mart_and_one_without_dates(found):
    frame = orders(400)
    monthly = frame.group_by(month=DAY.dt.truncate("1mo"), country="country").agg(total=AMOUNT.sum().round())
    lifetime = frame.filter(pl.col("status") != "void").group_by("country").agg(revenue=AMOUNT.sum())
    totals = found(orders=frame, monthly=monthly, countries=lifetime)
    assert totals.keys() == {("monthly", "total"), ("countries", "revenue")}
    assert totals["countries", "revenue"]["other_where"] == "status <> 'void'"
    assert sodagen.run("checks", ago(40), no_store=True).outcome == "pass"


@pytest.mark.slow
def test_a_header_is_held_against_its_lines_and_the_broken_one_leads(found):
    lines = pl.concat(orders().select("order_id", line=n, price=AMOUNT * n) for n in (1, 2))
    headers = orders().with_columns(amount=AMOUNT * 3)
    assert found(orders=headers, lines=lines)["orders", "amount"]["by"] == ["order_id"]
    today = headers.filter(TODAY)["order_id"]
    write(lines=changed(lines, "price", None, pl.col("order_id").is_in(today.implode())))
    sodagen.run("checks", LAST)
    assert [(one.table, one.affects) for one in sodagen.incidents()] == [("lines", ("orders",))]


def test_a_personal_value_becomes_no_condition(found):
    frame = orders().with_columns(status=pl.col("status").replace({"paid": "ann@example.org"}))
    found(orders=frame, mart=mart(orders()))
    assert not [path for path in Path("checks").iterdir() if "ann@" in path.read_text()]


@pytest.mark.parametrize(
    "order", [["checks"], ["checks/orders.yml", "checks/mart.yml"], ["checks/mart.yml", "checks/orders.yml"]]
)
@pytest.mark.slow
def test_one_fault_is_one_incident_and_one_alert_in_any_order(found, order, monkeypatch):
    found("--as-of", ago(3), orders=orders(), mart=mart(orders()))
    monkeypatch.setenv("SODAGEN_ALERT_URL", "no route")  # so that the alerts stay in the store
    cents = changed(orders(), "amount", AMOUNT * 100, TODAY)
    write(orders=cents, mart=mart(cents))
    tables = [report.table for path in order for report in sodagen.run(path, LAST).reports]
    (incident,), (alert,) = sodagen.incidents(), alerts()
    assert (incident.table, incident.affects) == ("orders", ("mart",)) and (
        len(order) > 1 or tables[0] == "orders"
    )
    assert "orders" in alert and "mart" in alert and "checks/mart.yml" in str(sodagen.incident(incident.id))

    write(orders=orders())
    sodagen.run("checks", LAST)
    assert {one.table for one in sodagen.incidents()} == {"mart"} and len(alerts()) >= 2
    write(mart=mart(orders()))
    sodagen.run("checks", LAST)
    assert not sodagen.incidents()


@pytest.mark.slow
def test_a_marts_own_fault_is_not_hidden_behind_an_unrelated_warning(found):
    frame = orders().with_columns(channel=pl.col("order_id").mod(2).replace_strict({0: "web", 1: "app"}))
    found("--as-of", ago(3), orders=frame, mart=mart(frame))
    write(
        orders=changed(frame, "channel", pl.lit("fax"), TODAY & (pl.col("order_id") % 20 == 0)),
        mart=changed(mart(frame), "revenue", pl.col("revenue") * 0.9, TODAY),
    )
    sodagen.run("checks", LAST)
    assert [(one.table, one.outcome) for one in sodagen.incidents()] == [("orders", "warn"), ("mart", "fail")]


@pytest.mark.slow
def test_a_view_is_held_against_its_table_and_status_names_the_unchecked(postgres, cli):
    postgres.load(orders(), "orders")
    schema = postgres.schema
    postgres.execute(f"CREATE VIEW {schema}.a_all AS SELECT * FROM {schema}.orders")
    postgres.execute(
        f"CREATE VIEW {schema}.days AS SELECT day, SUM(amount) AS revenue FROM {schema}.a_all GROUP BY 1"
    )
    words = ("--source", postgres.options["source"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SODAGEN_PASSWORD", postgres.options["password"])
        assert cli("suite", f"{schema}.a_all", f"{schema}.days", "-o", "checks", "--no-llm", *words)[0] == 0
        assert lock_beside(Path("checks/days.yml")).upstream == [f"{schema}.a_all", f"{schema}.orders"]
        assert "Total revenue agrees with a_all" in Path("checks/days.yml").read_text()
        assert f"No checks: {schema}.orders (feeds 2)." in cli("status", *words)[1]


@pytest.mark.slow
def test_a_route_that_only_the_mart_has_still_hears(found, monkeypatch):
    found("--as-of", ago(3), orders=orders(), mart=mart(orders()))
    Path("sodagen.yml").write_text("tables: {mart: {alerts: {finance: fail}}}")
    monkeypatch.setenv("SODAGEN_ALERT_FINANCE", "no route")
    cents = changed(orders(), "amount", AMOUNT * 100, TODAY)
    write(orders=cents, mart=mart(cents))
    sodagen.run("checks", LAST)
    (alert,) = alerts()
    assert "which follows from orders" in alert and len(sodagen.incidents()) == 1


@pytest.mark.slow
def test_a_mart_that_does_not_mirror_its_source_has_an_incident_of_its_own(found):
    found("--as-of", ago(3), orders=orders(), mart=mart(orders()))
    is_last = pl.col("order_id") == orders()["order_id"].max()
    write(
        orders=changed(orders(), "amount", None, is_last),
        mart=mart(orders()).filter(~TODAY | (pl.col("country") != "D")),
    )
    sodagen.run("checks", LAST)
    sodagen.resolve(1)
    assert {one.table for one in sodagen.incidents()} == {"mart"}


@pytest.mark.slow
def test_the_source_that_has_the_marts_segment_is_chosen_whatever_it_is_called_there(found):
    headers = orders().group_by("day", basket=pl.col("order_id") // 2).agg(total=AMOUNT.sum())
    markets = orders().group_by("day", market="country").agg(revenue=AMOUNT.sum())
    total = found(lines=orders(), headers=headers, markets=markets)["markets", "revenue"]
    assert (total["table"], total["by"], total["other_by"]) == ("data/lines.parquet", ["market"], ["country"])
