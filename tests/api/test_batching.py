import asyncio

from vicinal.api.plumbing.batching import ClassifyBatcher
from vicinal.errors import Invalid
from vicinal.schemas.classifying import ClassifyRequest


def answers_and_batches(requests):
    batches = []

    def classify(request):
        labels = [query[0] for query in request.queries]
        batches.append(labels)
        if None in labels:
            raise Invalid("Empty.")
        return {"labels": labels, "vote_tied": labels, "warnings": ["odd"] * ("odd" in labels)}

    async def ask():
        batcher = ClassifyBatcher()
        calls = [
            batcher.answer(subject, ClassifyRequest(queries=[[value]], k=k), classify)
            for subject, value, k in requests
        ]
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(ask()), batches


def test_only_requests_with_one_subject_and_rule_share_a_search():
    answers, batches = answers_and_batches([("a", 1, 1), ("b", 2, 1), ("a", 3, 1), ("a", 4, 3)])
    assert [answer["labels"] for answer in answers] == [[1], [2], [3], [4]]
    assert sorted(batches) == [[1, 3], [2], [4]]


def test_errors_and_warnings_reach_only_their_own_caller():
    (fine, failed), _ = answers_and_batches([("a", 1, 1), ("a", None, 1)])
    assert (fine["labels"], type(failed)) == ([1], Invalid)
    answers, _ = answers_and_batches([("a", 1, 1), ("a", "odd", 1)])
    assert [answer["warnings"] for answer in answers] == [[], ["odd"]]
