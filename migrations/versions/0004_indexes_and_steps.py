"""Indexes, the steps of jobs, and blobs that are written or deleted outside one transaction."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("blobs", sa.Column("held_until", sa.Double()))
    op.create_index(op.f("ix_blobs_held_until"), "blobs", ["held_until"])
    op.add_column("versions", sa.Column("index_id", sa.String()))
    op.create_table(
        "indexes",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("dataset_id", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("distance_key", sa.String(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        sa.Column("drift", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["blobs.id"], op.f("fk_indexes_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], op.f("fk_indexes_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_indexes")),
    )
    op.create_index(op.f("ix_indexes_dataset_id"), "indexes", ["dataset_id"])
    op.create_table(
        "steps",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("version_id", sa.String(), nullable=False),
        sa.Column("task", sa.String(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("stop", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("blob_id", sa.String()),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], op.f("fk_steps_job_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["blob_id"], ["blobs.id"], op.f("fk_steps_blob_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_steps")),
        sa.UniqueConstraint(
            *("job_id", "version_id", "task", "start"),
            name=op.f("uq_steps_job_id_version_id_task_start"),
        ),
    )
    op.create_index(op.f("ix_steps_blob_id"), "steps", ["blob_id"])
