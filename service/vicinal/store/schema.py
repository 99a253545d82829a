"""The tables. Keys are random, so none is ever reused, and times are seconds since 1970."""

from typing import Any
from uuid import uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def new_id() -> str:
    return uuid4().hex


class Now(FunctionElement[float]):
    """The database's clock, which all replicas share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_in_sqlite(element: Now, compiler: Any, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_in_postgresql(element: Now, compiler: Any, **options: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def _id() -> Column[str]:
    return Column("id", String, primary_key=True)


def _created_at() -> Column[float]:
    return Column("created_at", Double, nullable=False, default=Now())


def _part_of(name: str, table: str, nullable: bool = False, **options: Any) -> Column[str]:
    owner = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, String, owner, nullable=nullable, **options)


def _size() -> Column[int]:
    """What the row counts for in a quota."""
    return Column("size", BigInteger, nullable=False, server_default="0")


_Document = JSON(none_as_null=True)

accounts = Table(
    "accounts",
    metadata,
    _id(),
    Column("name", String, nullable=False, unique=True),
    Column("admin", Boolean, nullable=False),
    _created_at(),
    Column("disabled", Boolean, nullable=False, server_default=false()),
    # Its own quotas, in place of the settings'.
    Column("storage_bytes", BigInteger),
    Column("queued_jobs", Integer),
    Column("requests_per_second", Integer),
    # At least what it stores, if that is known: see `usage.py`.
    Column("charged", BigInteger),
)

keys = Table(
    "keys",
    metadata,
    _id(),
    _part_of("account_id", "accounts", index=True),
    Column("hash", String, nullable=False, unique=True),
    Column("prefix", String, nullable=False),
    Column("name", String),
    Column("read_only", Boolean, nullable=False),
    Column("datasets", _Document),
    Column("expires_at", Double),
    Column("revoked_at", Double),
    _created_at(),
    _size(),
)

datasets = Table(
    "datasets",
    metadata,
    _id(),
    _part_of("account_id", "accounts"),
    Column("name", String, nullable=False),
    Column("latest", Integer, nullable=False),
    Column("about", String),  # what the API calls its description
    UniqueConstraint("account_id", "name"),
)

versions = Table(
    "versions",
    metadata,
    _id(),
    _part_of("dataset_id", "datasets"),
    Column("number", Integer, nullable=False),
    # The version whose blob holds all rows. The blobs from there to here are changes.
    Column("checkpoint", Integer, nullable=False),
    # What replaying those changes costs, in bytes or their equal.
    Column("backlog", BigInteger, nullable=False),
    Column("next_id", BigInteger, nullable=False),
    # The fingerprint's running digest, which an append carries on from.
    Column("digest", String, nullable=False),
    Column("deleted", Boolean, nullable=False, default=False),
    _created_at(),
    Column("step", _Document, nullable=False),
    Column("contents", _Document, nullable=False),
    # The format of those two documents. A blob holds its own.
    Column("format", Integer, nullable=False, server_default="1"),
    # The index that serves it, unless that is gone or is of another distance.
    Column("index_id", String),
    Column("author", String),  # an account's name, which outlasts the account
    _size(),
    UniqueConstraint("dataset_id", "number"),
    Index(None, "dataset_id", "size"),
    Index(
        "ix_versions_live",
        *("dataset_id", "number"),
        sqlite_where=text("deleted = 0"),
        postgresql_where=text("NOT deleted"),
    ),
)

tags = Table(
    "tags",
    metadata,
    _part_of("dataset_id", "datasets", primary_key=True),
    Column("name", String, primary_key=True),
    Column("number", Integer, nullable=False),
)

# Which datasets hold, or have held, something of which. The source may be gone.
derivations = Table(
    "derivations",
    metadata,
    _part_of("dataset_id", "datasets", primary_key=True),
    Column("source_id", String, primary_key=True, index=True),
)

grants = Table(
    "grants",
    metadata,
    _part_of("dataset_id", "datasets", primary_key=True),
    _part_of("account_id", "accounts", primary_key=True, index=True),
    Column("role", String, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _part_of("account_id", "accounts"),
    _part_of("key_id", "keys"),
    _part_of("dataset_id", "datasets", index=True),
    Column("dataset", String, nullable=False),  # as its starter named it
    Column("version", Integer, nullable=False),
    _part_of("test_id", "datasets", nullable=True, index=True),
    Column("test_version", Integer),
    Column("into_version", Integer),
    Column("kind", String, nullable=False),
    Column("state", String, nullable=False, default="queued", index=True),
    Column("progress", Double, nullable=False, default=0.0),
    Column("attempts", Integer, nullable=False, default=0),
    Column("worker_id", String),
    _created_at(),
    Column("started_at", Double),
    Column("finished_at", Double, index=True),
    Column("request", _Document, nullable=False),
    Column("result", _Document),
    Column("warnings", _Document, nullable=False, default=list),
    Column("problem", _Document),
    _size(),
    Index(None, "account_id", "created_at"),
    Index(None, "account_id", "size"),
)

blobs = Table(
    "blobs",
    metadata,
    _id(),
    _part_of("account_id", "accounts"),
    _part_of("version_id", "versions", nullable=True, unique=True),
    _part_of("job_id", "jobs", nullable=True, unique=True),
    Column("size", BigInteger, nullable=False),
    # Of a blob that is no version's or job's: when it may go, unless an index or a step has it.
    Column("held_until", Double, index=True),
    Index(None, "account_id", "size"),
)

indexes = Table(
    "indexes",
    metadata,
    _part_of("id", "blobs", primary_key=True),
    _part_of("dataset_id", "datasets", index=True),
    Column("number", Integer, nullable=False),  # of the version that it was built on
    Column("distance_key", String, nullable=False),
    Column("n_rows", BigInteger, nullable=False),
    # The rows appended or deleted since it was built, or since another was last asked for.
    Column("drift", BigInteger, nullable=False),
    Column("summary", _Document, nullable=False),
)

# A share of a job's work, and once it is done, its outcome.
steps = Table(
    "steps",
    metadata,
    _id(),
    _part_of("job_id", "jobs"),
    Column("version_id", String, nullable=False),
    Column("task", String, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("stop", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    _part_of("blob_id", "blobs", nullable=True, index=True),
    UniqueConstraint("job_id", "version_id", "task", "start"),
)

segments = Table(
    "segments",
    metadata,
    _part_of("blob_id", "blobs", primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("checksum", String, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    _part_of("account_id", "accounts", primary_key=True),
    Column("key", String, primary_key=True),
    _part_of("dataset_id", "datasets", index=True),
    Column("request_hash", String, nullable=False),
    _created_at(),
    Column("answer", _Document, nullable=False),
    Column("job_id", String, index=True),  # of the job that it started, which pays for it
    _size(),
    Index(None, "created_at"),
)

workers = Table(
    "workers",
    metadata,
    _id(),
    Column("seen_at", Double, nullable=False),
)
