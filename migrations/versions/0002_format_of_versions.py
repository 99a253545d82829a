"""Record the format of each version's documents."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("versions", sa.Column("format", sa.Integer(), nullable=False, server_default="1"))
