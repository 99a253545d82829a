"""Link each derived dataset to its sources by id, so that erasing can follow the links."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_versions = sa.table(
    "versions",
    *(sa.column(name) for name in ("id", "dataset_id", "number", "created_at")),
    *(sa.column(name, sa.JSON) for name in ("step", "contents")),
)
_NAMES = "SELECT d.id, a.name, d.name FROM datasets d JOIN accounts a ON a.id = d.account_id"


def upgrade() -> None:
    derivations = op.create_table(
        "derivations",
        sa.Column("dataset_id", sa.String(), nullable=False),
        sa.Column("source_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], op.f("fk_derivations_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "source_id", name=op.f("pk_derivations")),
    )
    op.create_index(op.f("ix_derivations_source_id"), "derivations", ["source_id"])
    links = [{"dataset_id": derived, "source_id": source} for derived, source in _link_versions()]
    op.bulk_insert(derivations, links)


def _link_versions() -> set[tuple[str, str]]:
    """A lineage has its source's name, and the fingerprint shows whether that is still the one."""
    connection, links = op.get_bind(), set()
    names = {id_: (owner, name) for id_, owner, name in connection.execute(sa.text(_NAMES))}
    ids = {name: id_ for id_, name in names.items()}
    seen: dict[tuple[str | None, int], tuple[str, list[dict[str, Any]]]] = {}
    columns = (_versions.c.id, _versions.c.dataset_id, _versions.c.number, _versions.c.step)
    order = (_versions.c.created_at, _versions.c.number)
    for id_, dataset, number, step in connection.execute(
        sa.select(*columns).order_by(*order)
    ).all():
        contents = connection.scalar(sa.select(_versions.c.contents).where(_versions.c.id == id_))
        origin, sources = contents["derived_from"], []
        if step["operation"] == "change":
            sources = seen.get((dataset, number - 1), ("", []))[1]
        elif step["operation"] == "derive":
            owner, _, name = origin["dataset"].rpartition(":")
            source = ids.get((owner or names[dataset][0], name))
            fingerprint, earlier = seen.get((source, origin["version"]), ("", []))
            if fingerprint == origin["fingerprint"]:
                n_rows = 0 if origin["kind"] == "prototypes" else contents["n_rows"]
                direct = {"dataset_id": source, "version": origin["version"], "n_rows": n_rows}
                sources = [it | {"n_rows": min(it["n_rows"], n_rows)} for it in [*earlier, direct]]
        seen[dataset, number] = contents["fingerprint"], sources
        if sources:
            update = _versions.update().where(_versions.c.id == id_)
            connection.execute(update.values(contents=contents | {"sources": sources}))
            links |= {(dataset, source["dataset_id"]) for source in sources}
    return links
