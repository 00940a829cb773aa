"""Warnings are incidents, at a level that never blocks."""

import polars as pl
import pytest
from tables import LAST, ago, around, daily

import sodagen
from sodagen.recording.store.database import existing_store, store_to_record_in
from sodagen.recording.store.recording import record_checks
from sodagen.running.results import Report, Result
from sodagen.settings.loading import load_settings

ROUTES = {"team": "warn", "pager": "fail"}


def record(*outcomes, first=20):
    """One check's outcomes, day after day."""
    for n, outcome in enumerate(outcomes):
        report = Report("t.yml", "file", "t", ago(first - n), (Result("a", outcome),))
        record_checks(store_to_record_in(load_settings()), report, ROUTES)


def alerts():
    with existing_store(load_settings()).reading() as connection:
        return [
            tuple(row)
            for row in connection.exec_driver_sql(
                "SELECT route, level FROM sodagen_alerts WHERE text <> '' ORDER BY id"
            )
        ]


def test_a_lasting_warning_is_one_incident_and_one_alert_and_another_when_it_fails():
    record("warn", "warn", "warn", "pass")
    (incident,) = sodagen.incidents()
    assert (incident.outcome, len(incident.periods), alerts()) == ("warn", 3, [("team", "warn")])
    sodagen.mute(incident.id, "2999-01-01")
    record("fail", first=16)
    assert [(one.id, one.outcome) for one in sodagen.incidents()] == [(incident.id, "fail")]
    assert alerts()[1:] == [("team", "fail"), ("pager", "fail")]


def test_a_warning_that_came_once_leaves_by_itself_and_stays_in_the_history():
    record("warn", "pass")
    assert not sodagen.incidents() and [one.state for one in sodagen.incidents(solved=True)] == ["passed"]
    assert alerts() == [("team", "warn")]


def test_a_warning_that_comes_and_goes_is_one_incident_and_news_again_after_a_pause():
    record("warn", "pass", "pass", "warn", "pass")
    assert [len(one.periods) for one in sodagen.incidents(solved=True)] == [2] and len(alerts()) == 1
    record(*["pass"] * 8, "warn", first=15)
    assert len(alerts()) == 2


def test_fixing_some_days_does_not_solve_a_lasting_warning():
    record("warn", "warn", "warn")
    record("pass", "pass")
    record("pass", first=17)
    assert [one.periods for one in sodagen.incidents()] == [(ago(18),)]
    record("pass", first=18)
    assert not sodagen.incidents()


@pytest.mark.slow
def test_the_periods_after_lost_ones_join_their_incident():
    frame = daily(100, 30, amount=around(50, 5))
    frame.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, as_of=ago(10)).save("t.yml")
    frame.filter(~pl.col("day").is_between(ago(6), ago(4))).write_parquet("t.parquet")
    run = sodagen.run("t.yml", start=ago(7), end=LAST)
    assert run.reports[-1].outcome == "warn"
    assert [one.check for one in sodagen.incidents(solved=True)] == ["The day has rows"]


def test_warnings_after_a_failure_that_has_ended_are_news():
    record("fail", "pass", "warn", "warn")
    assert [one.outcome for one in sodagen.incidents()] == ["fail", "warn"] and alerts()[-1] == (
        "team",
        "warn",
    )


def test_a_day_of_errors_leaves_a_lasting_warning_as_it_is():
    record("warn", "warn", "error", "warn")
    assert [(one.outcome, len(one.periods)) for one in sodagen.incidents()] == [("warn", 3), ("error", 1)]


def test_a_warning_that_spreads_to_further_stores_is_told_again():
    for n, stores in enumerate(("F", "F", "FA")):
        result = Result("a", "warn", place={"store": list(stores)})
        record_checks(
            store_to_record_in(load_settings()), Report("t.yml", "file", "t", ago(9 - n), (result,)), ROUTES
        )
    assert len(alerts()) == 2 and len(sodagen.incidents()) == 1
