"""The first tables. A released migration never changes."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "sodagen_runs",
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
        sa.Index("sodagen_runs_by_period", "table_name", "period"),
    )
    op.create_table(
        "sodagen_results",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("sodagen_runs.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("check_name", sa.Text, nullable=False),
        sa.Column("column_name", sa.Text),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("warn_limit", sa.Text),
        sa.Column("fail_limit", sa.Text),
        sa.Column("detail", sa.Text),
    )
    op.create_table(
        "sodagen_comparisons",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("sodagen_runs.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("column_name", sa.Text, nullable=False),
        sa.Column("metric", sa.Text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("against_value", sa.Double),
        sa.Column("change_percent", sa.Double),
        sa.Column("flagged", sa.Boolean, nullable=False),
        sa.Column("note", sa.Text),
    )
    op.create_table(
        "sodagen_incidents",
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
        sa.Index("sodagen_incidents_by_table", "table_name", "solved"),
    )
    op.create_table(
        "sodagen_incident_periods",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "incident_id", sa.Integer, sa.ForeignKey("sodagen_incidents.id"), nullable=False, index=True
        ),
        sa.Column("period", sa.Date),
        sa.Column("solved", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sodagen_alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Integer, sa.ForeignKey("sodagen_runs.id"), nullable=False),
        sa.Column("route", sa.Text, nullable=False),
        sa.Column("level", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("claimed_at", sa.DateTime),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("sent_at", sa.DateTime, index=True),
    )
