"""What every source must do alike, through the commands that people use."""

from datetime import datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from servers import PASSWORD
from tables import LAST, ago, around, changed, counter, daily, one_of
from warehouses import named

import sodagen

TODAY = pl.col("day") == LAST
SALES = daily(
    36,
    50,
    sale_id=counter(),
    sold_at=lambda rng, day: datetime.combine(day, time()) + timedelta(seconds=rng.randrange(86_400)),
    price=lambda rng, day: Decimal(rng.randrange(100, 999)) / 100,
    is_paid=one_of(True, False),
    **{
        "Shop Name": one_of("it's", "a\\b", "Köln", "KÖLN"),
        "order": around(50, 5),
        "größe": one_of(1, 2, 3, None),
    },
).cast({"price": pl.Decimal(18, 2)})
BROKEN = changed(SALES, "order", None, TODAY & (pl.col("Shop Name") == "Köln"))


def limits(suite):
    """Trino knows no upper case in a name."""
    return {check.name.lower(): (check.warn, check.fail) for check in suite.checks}


@pytest.mark.slow
def test_one_table_gives_the_same_checks_which_pass_a_good_day_and_explain_a_bad_one(any_source):
    source, options = any_source, {"date_column": "day", "as_of": ago(2), "no_llm": True}
    source.load(SALES, "sales")
    makers = (sodagen.suite, sodagen.contract)[: len(source.sodas)]
    made = [make(source.table, **options, **source.options) for make in makers]
    assert limits(made[0].suite) == limits(sodagen.suite(SALES, **options).suite)
    source.load(BROKEN, "sales")
    for number, generated in enumerate(made):
        good, bad = sodagen.run(generated.save(f"{number}.yml"), [ago(1), LAST], **source.options).reports
        assert not good.problems, str(good.problems[0])
        place = {column.lower(): values for column, values in bad.problems[0].place.items()}
        assert (bad.problems[0].name, place) == ("order is always filled in", {"shop name": ["Köln"]})


@pytest.mark.slow
def test_compare_and_backtest(any_source):
    any_source.load(BROKEN.select("day", "order"), "sales")
    assert sodagen.compare(any_source.table, **any_source.options).flagged == ["order"]
    tried = sodagen.backtest(any_source.table, periods=2, no_llm=True, **any_source.options)
    assert {day: bool(alarms) for day, alarms in tried.alarms.items()} == {ago(1): False, LAST: True}


@pytest.mark.parametrize(
    "some_engine",
    named("postgres", "mariadb", "trino", "old_clickhouse", "snowflake", "delta_s3", "sqlserver", "athena"),
    indirect=True,
)
def test_a_wrong_password_is_never_printed(some_engine, cli, monkeypatch):
    some_engine.load(SALES.head(200), "sales")
    sodagen.suite(some_engine.table, no_llm=True, **some_engine.options).save("c.yml")
    url = some_engine.options.get("source", "")
    if url.startswith("trino"):
        url = f"trino://ann@127.0.0.1:{some_engine.server.https}/hive?verify=false"
    secret = "hunter2" + PASSWORD
    for name, value in {
        "SODAGEN_SOURCE": url,
        "SODAGEN_PASSWORD": secret,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ACCESS_KEY_ID": "stranger",
    }.items():
        monkeypatch.setenv(name, value)
    for command in (["suite", some_engine.table, "--no-llm"], ["run", "c.yml"]):
        code, out, err = cli(*command)
        assert code == 3 and "hunter2" not in out + err and "Traceback" not in err
        assert "refused the login" in out + err or "AWS credentials" in out + err
