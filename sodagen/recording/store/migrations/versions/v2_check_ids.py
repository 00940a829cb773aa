"""Checks have ids, a copy of the data is told from the real one, alarms are explained, periods have hours.

The ids are in the checks files, so an open incident gets its check's at the next run.
"""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "2", "1"


def upgrade() -> None:
    for table in ("sodagen_results", "sodagen_incidents"):
        op.add_column(table, sa.Column("check_id", sa.Text))
    for table in ("sodagen_runs", "sodagen_incidents"):
        op.add_column(table, sa.Column("data", sa.Text, nullable=False, server_default=""))
    for column in ("unit", "figures", "explanation", "cause", "query"):
        op.add_column("sodagen_results", sa.Column(column, sa.Text))
    for table in ("sodagen_runs", "sodagen_incident_periods"):
        op.add_column(table, sa.Column("hour", sa.Integer))
    op.add_column("sodagen_runs", sa.Column("against_hour", sa.Integer))
    for column in ("related", "place"):
        op.add_column("sodagen_incidents", sa.Column(column, sa.JSON))
