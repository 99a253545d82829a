"""Accounts' own quotas, the sizes that count toward them, descriptions and authors."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_DOCUMENTS = {
    "keys": ["datasets"],
    "versions": ["step", "contents"],
    "jobs": ["request", "result", "warnings"],
    "receipts": ["answer"],
}


def upgrade() -> None:
    disabled = sa.Column("disabled", sa.Boolean(), nullable=False, server_default=sa.false())
    op.add_column("accounts", disabled)
    op.add_column("accounts", sa.Column("storage_bytes", sa.BigInteger()))
    op.add_column("accounts", sa.Column("queued_jobs", sa.Integer()))
    op.add_column("accounts", sa.Column("requests_per_second", sa.Integer()))
    op.add_column("accounts", sa.Column("charged", sa.BigInteger()))
    op.add_column("datasets", sa.Column("about", sa.String()))
    op.add_column("versions", sa.Column("author", sa.String()))
    op.add_column("receipts", sa.Column("job_id", sa.String()))
    for table, columns in _DOCUMENTS.items():
        op.add_column(table, sa.Column("size", sa.BigInteger(), nullable=False, server_default="0"))
        lengths = (f"coalesce(length(CAST({column} AS TEXT)), 0)" for column in columns)
        op.execute(f"UPDATE {table} SET size = 512 + {' + '.join(lengths)}")
    op.create_index(op.f("ix_receipts_job_id"), "receipts", ["job_id"])
    op.create_index(op.f("ix_jobs_account_id_size"), "jobs", ["account_id", "size"])
    op.create_index(op.f("ix_versions_dataset_id_size"), "versions", ["dataset_id", "size"])
    op.create_index(
        "ix_versions_live",
        "versions",
        ["dataset_id", "number"],
        sqlite_where=sa.text("deleted = 0"),
        postgresql_where=sa.text("NOT deleted"),
    )
