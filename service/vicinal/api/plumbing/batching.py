"""Answering small classify requests that arrive together with one search.

Setting up a search costs several times what one query does. An answer does not depend on its
batch, so no caller can tell.
"""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, NamedTuple

from vicinal.errors import VicinalError
from vicinal.schemas.classifying import ClassifyRequest

Answer = dict[str, Any]
Classify = Callable[[ClassifyRequest], Answer]


class _Waiter(NamedTuple):
    request: ClassifyRequest
    share: asyncio.Future[Answer | None]  # None if the request must be answered by itself


class ClassifyBatcher:
    def __init__(self) -> None:
        self._groups: dict[Hashable, list[_Waiter]] = {}

    async def answer(
        self, subject: Hashable, request: ClassifyRequest, classify: Classify
    ) -> Answer:
        """`classify` must do the same for all callers with an equal `subject`."""
        if request.include or request.class_weights is not None or request.where is not None:
            return classify(request)
        loop = asyncio.get_running_loop()
        key = (subject, *{**vars(request), "queries": None, "include": None}.values())
        if key not in self._groups:
            self._groups[key] = []
            loop.call_soon(self._answer_group, key, classify)
        self._groups[key].append(waiter := _Waiter(request, loop.create_future()))
        return await waiter.share or classify(request)

    def _answer_group(self, key: Hashable, classify: Classify) -> None:
        group = self._groups.pop(key)
        shares: list[Answer | None] = [None] * len(group)
        try:
            # An error or a warning belongs to one caller, who gets it by asking alone.
            with suppress(VicinalError):
                shares = _shares([waiter.request for waiter in group], classify) or shares
        finally:
            for waiter, share in zip(group, shares, strict=True):
                if not waiter.share.done():
                    waiter.share.set_result(share)


def _shares(requests: list[ClassifyRequest], classify: Classify) -> list[Answer | None]:
    if len(requests) == 1:
        return []
    queries = [query for request in requests for query in request.queries]
    whole = classify(requests[0].model_copy(update={"queries": queries}))
    if whole["warnings"]:
        return []
    shares: list[Answer | None] = []
    start = 0
    for request in requests:
        own = slice(start, start := start + len(request.queries))
        shares.append(
            {**whole, "labels": whole["labels"][own], "vote_tied": whole["vote_tied"][own]}
        )
    return shares
