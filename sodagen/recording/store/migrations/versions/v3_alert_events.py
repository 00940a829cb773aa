"""An alert keeps its news by incident too, for the services that open and close an alert for each."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    op.add_column("sodagen_alerts", sa.Column("events", sa.JSON))
