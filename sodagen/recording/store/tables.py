"""The store's tables as they are today. docs/store.md explains them; a change needs a migration."""

from datetime import date
from typing import Any

import sqlalchemy as sa

from sodagen.checks.grains import StartTime, day_in

metadata = sa.MetaData()


def _minute(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, nullable=False, server_default="0")


runs = sa.Table(
    "sodagen_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("table_name", sa.Text, nullable=False),
    sa.Column("file", sa.Text),
    sa.Column("period", sa.Date),
    sa.Column("against", sa.Date),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("is_latest", sa.Boolean, nullable=False),
    sa.Column("recorded_at", sa.DateTime, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("row_count", sa.BigInteger),
    sa.Column("fingerprint", sa.Text),
    sa.Column("data", sa.Text, nullable=False, server_default=""),
    *(sa.Column(name, sa.Integer) for name in ("hour", "against_hour")),
    *map(_minute, ("minute", "against_minute")),
    sa.Column("about", sa.JSON),
    sa.Index("sodagen_runs_by_period", "table_name", "period"),
)
results = sa.Table(
    "sodagen_results",
    metadata,
    sa.Column("run_id", sa.ForeignKey("sodagen_runs.id"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("check_name", sa.Text, nullable=False),
    sa.Column("column_name", sa.Text),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("warn_limit", sa.Text),
    sa.Column("fail_limit", sa.Text),
    sa.Column("detail", sa.Text),
    *(sa.Column(name, sa.Text) for name in ("check_id", "unit", "figures", "explanation", "cause", "query")),
)
comparisons = sa.Table(
    "sodagen_comparisons",
    metadata,
    sa.Column("run_id", sa.ForeignKey("sodagen_runs.id"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("column_name", sa.Text, nullable=False),
    sa.Column("metric", sa.Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("against_value", sa.Double),
    sa.Column("change_percent", sa.Double),
    sa.Column("flagged", sa.Boolean, nullable=False),
    sa.Column("note", sa.Text),
)
incidents = sa.Table(
    "sodagen_incidents",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("table_name", sa.Text, nullable=False),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("check_name", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("occurrences", sa.Integer, nullable=False),
    sa.Column("opened_at", sa.DateTime, nullable=False),
    sa.Column("last_seen_at", sa.DateTime, nullable=False),
    sa.Column("solved", sa.Boolean, nullable=False),
    sa.Column("solved_at", sa.DateTime),
    sa.Column("solved_by", sa.Text),
    sa.Column("muted_until", sa.Date),
    sa.Column("check_id", sa.Text),
    sa.Column("data", sa.Text, nullable=False, server_default=""),
    *(sa.Column(name, sa.JSON) for name in ("related", "place", "reach", "heard_by", "spared")),
    sa.Column("follows", sa.Integer),
    sa.Index("sodagen_incidents_by_table", "table_name", "solved"),
)
incident_periods = sa.Table(
    "sodagen_incident_periods",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.ForeignKey("sodagen_incidents.id"), nullable=False, index=True),
    sa.Column("period", sa.Date),
    sa.Column("solved", sa.Boolean, nullable=False),
    sa.Column("hour", sa.Integer),
    _minute("minute"),
)
figures = sa.Table(
    "sodagen_figures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "table_name", "file", "scope")),
    sa.Column("period", sa.Date, nullable=False),
    sa.Column("hour", sa.Integer),
    _minute("minute"),
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("changed_to", sa.JSON(none_as_null=True)),
    sa.Column("seen_at", sa.DateTime, nullable=False),
    sa.Index("sodagen_figures_by_table", "table_name", "file"),
)
alerts = sa.Table(
    "sodagen_alerts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("run_id", sa.ForeignKey("sodagen_runs.id"), nullable=False),
    sa.Column("route", sa.Text, nullable=False),
    sa.Column("level", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("claimed_at", sa.DateTime),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("sent_at", sa.DateTime, index=True),
    sa.Column("events", sa.JSON),
)


def period_columns(period: date | None) -> dict[str, Any]:
    time = {"hour": getattr(period, "hour", None), "minute": getattr(period, "minute", 0)}
    return {"period": period and day_in(period), **time}


def period_in(table: sa.Table) -> tuple[sa.Column[Any], ...]:
    """The columns that `period_of` reads."""
    return table.c.period, table.c.hour, table.c.minute


NEWEST_FIRST = tuple(column.desc().nulls_last() for column in (*period_in(runs), runs.c.id))


def period_of(row: Any) -> date | None:
    day: date | None = row.period
    return (
        StartTime(day.year, day.month, day.day, row.hour, row.minute) if day and row.hour is not None else day
    )
