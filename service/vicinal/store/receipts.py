"""The answers to requests that came with an Idempotency-Key."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from vicinal.errors import Invalid
from vicinal.store import usage
from vicinal.store.schema import Now, receipts

RETENTION_SECONDS = 24 * 3600


class Ticket(NamedTuple):
    account_id: str
    key: str
    request_hash: str


class Receipt(NamedTuple):
    dataset_id: str
    answer: dict[str, Any]


def find(connection: Connection, ticket: Ticket | None) -> Receipt | None:
    if ticket is None:
        return None
    query = select(receipts).filter_by(account_id=ticket.account_id, key=ticket.key)
    row = connection.execute(query).first()
    if row and row.request_hash != ticket.request_hash:
        raise Invalid(f"The Idempotency-Key {ticket.key!r} was used for a different request.")
    return Receipt(row.dataset_id, row.answer) if row else None


def add_version(
    connection: Connection, ticket: Ticket | None, owner_id: str, receipt: Receipt
) -> None:
    """Keep an answer until it expires, or until the dataset that it is about is deleted."""
    if ticket:
        answer = _without_classes(receipt.answer)
        usage.charge(connection, owner_id, size := usage.size_of(answer))
        values = {"dataset_id": receipt.dataset_id, "answer": answer, "size": size}
        connection.execute(receipts.insert(), ticket._asdict() | values)


def add_job(connection: Connection, ticket: Ticket | None, dataset_id: str, job_id: str) -> None:
    if ticket:
        values = {"dataset_id": dataset_id, "answer": {"id": job_id}, "job_id": job_id}
        connection.execute(receipts.insert(), ticket._asdict() | values)


def _without_classes(answer: dict[str, Any]) -> dict[str, Any]:
    """They may be very many, and the version has them."""
    return {name: value for name, value in answer.items() if name != "classes"}


def rewrite(connection: Connection, dataset_id: str, answers: Mapping[int, dict[str, Any]]) -> None:
    """Describe each version as it is now. The receipt of one that is not among these goes."""
    for row in connection.execute(
        select(receipts).where(receipts.c.dataset_id == dataset_id)
    ).all():
        own = (receipts.c.account_id == row.account_id, receipts.c.key == row.key)
        if answer := answers.get(row.answer.get("version")):
            answer = _without_classes(row.answer | answer)
            connection.execute(receipts.update().where(*own).values(answer=answer))
        elif "version" in row.answer:
            connection.execute(receipts.delete().where(*own))


def expire(connection: Connection) -> None:
    connection.execute(receipts.delete().where(receipts.c.created_at < Now() - RETENTION_SECONDS))
