"""Classifying, and checking a trace."""

from typing import Any

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import ARROW, BINARY, Reply, download, reply
from vicinal.api.plumbing.route import route
from vicinal.classify.answer import classify_rows, is_quick, label_file
from vicinal.classify.verify import verify
from vicinal.schemas.classifying import (
    Classification,
    ClassifyFileQuery,
    ClassifyRequest,
    Verdict,
    VerifyRequest,
)
from vicinal.schemas.queries import VersionQuery
from vicinal.store.access import Access


@route("POST", "/v1/datasets/{name}/classify", Classification)
async def classify(call: Call, access: Access, query: VersionQuery, body: ClassifyRequest) -> Reply:
    """Classify queries by the vote of their nearest rows.

    `include` adds the neighbors, each class's share of the vote, and a trace to check by hand.
    """

    def answer(request: ClassifyRequest) -> dict[str, Any]:
        return classify_rows(call.service, access, request, call.progress)

    if is_quick(call.service, access, body):
        subject = access.version_id, access.reference
        return reply(await call.shared.batcher.answer(subject, body, answer))
    return await call.offload(lambda: reply(answer(body), is_long=True))


@route("POST", "/v1/datasets/{name}/classify-file", Classification)
def classify_file(call: Call, access: Access, query: ClassifyFileQuery, body: bytes) -> Reply:
    """Classify the rows of a file.

    The body is an `.npy` matrix, which is fastest, or any table that can be imported.
    """
    answer = label_file(call.service, access, body, call.charset, query, call.progress)
    if isinstance(answer, dict):
        return reply(answer, is_long=True)
    if isinstance(answer, bytes):
        return Reply(answer, ARROW)
    return download(answer.content, BINARY, f"labelled.{answer.format}", **answer.headers)


@route("POST", "/v1/datasets/{name}/verify", Verdict)
def verify_trace(call: Call, access: Access, query: VersionQuery, body: VerifyRequest) -> Verdict:
    """Make a trace again on the version that it names, and list what differs."""
    return verify(call.service, access, body.trace, query.version, call.progress)
