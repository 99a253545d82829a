"""The answers to requests that came with an Idempotency-Key."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from vicinal.errors import Invalid
from vicinal.store.schema import Now, receipts

RETENTION_SECONDS = 24 * 3600


class Ticket(NamedTuple):
    account_id: str
    key: str
    request_hash: str


def find(connection: Connection, ticket: Ticket | None) -> dict[str, Any] | None:
    if ticket is None:
        return None
    query = select(receipts.c.request_hash, receipts.c.answer).where(
        receipts.c.account_id == ticket.account_id, receipts.c.key == ticket.key
    )
    row = connection.execute(query).first()
    if row and row.request_hash != ticket.request_hash:
        raise Invalid(f"The Idempotency-Key {ticket.key!r} was used for a different request.")
    return row.answer if row else None


def add(
    connection: Connection, ticket: Ticket | None, dataset_id: str, answer: dict[str, Any]
) -> None:
    """Keep an answer until it expires, or until the dataset that it is about is deleted."""
    if ticket:
        values = {**ticket._asdict(), "dataset_id": dataset_id, "answer": answer}
        connection.execute(receipts.insert(), values)


def rewrite(connection: Connection, dataset_id: str, answers: Mapping[int, dict[str, Any]]) -> None:
    """Describe each version as it is now. The receipt of one that is not among these goes."""
    for row in connection.execute(
        select(receipts).where(receipts.c.dataset_id == dataset_id)
    ).all():
        own = (receipts.c.account_id == row.account_id, receipts.c.key == row.key)
        if answer := answers.get(row.answer.get("version")):
            connection.execute(receipts.update().where(*own).values(answer=row.answer | answer))
        elif "version" in row.answer:
            connection.execute(receipts.delete().where(*own))


def expire(connection: Connection) -> None:
    connection.execute(receipts.delete().where(receipts.c.created_at < Now() - RETENTION_SECONDS))
