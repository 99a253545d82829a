"""Run the revisions on the connection, and in the transaction, that `store.migrate` provides."""

from alembic import context

from vicinal.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    # On SQLite, DBOS keeps its own tables beside these.
    include_name=lambda name, kind, parents: kind != "table" or name in metadata.tables,
    render_as_batch=True,
)
context.run_migrations()
