"""Alerts by incident, the figures of past periods, incidents across tables, a status, and minutes."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    op.add_column("sodagen_alerts", sa.Column("events", sa.JSON))
    op.add_column("sodagen_runs", sa.Column("about", sa.JSON))
    op.add_column("sodagen_incidents", sa.Column("follows", sa.Integer))
    for name in ("reach", "heard_by", "spared"):
        op.add_column("sodagen_incidents", sa.Column(name, sa.JSON))
    op.create_table(
        "sodagen_figures",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "table_name", "file", "scope")),
        sa.Column("period", sa.Date, nullable=False),
        sa.Column("hour", sa.Integer),
        sa.Column("figures", sa.JSON, nullable=False),
        sa.Column("changed_to", sa.JSON),
        sa.Column("seen_at", sa.DateTime, nullable=False),
    )
    for table, name in (
        *((table, "minute") for table in ("runs", "incident_periods", "figures")),
        ("runs", "against_minute"),
    ):
        op.add_column(f"sodagen_{table}", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.create_index("sodagen_figures_by_table", "sodagen_figures", ["table_name", "file"])
