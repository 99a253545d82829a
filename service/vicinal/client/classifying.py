"""Classifying a batch of any size, in as many requests as the server's limits call for."""

from itertools import chain
from typing import Any

from vicinal.client.batches import Batch, File, batch_of
from vicinal.client.bodies import Body, Options, Progress, given, json_body
from vicinal.client.connection import Connection, route
from vicinal.errors import Invalid, TooLarge

Answer = dict[str, Any]

# Less than this is sent without first asking for the limits, as a refusal would cost little.
_SMALL_BYTES = 1 << 22
# The server holds queries in memory, unlike the rows of an import.
_PIECE_BYTES = 1 << 28
# A piece is larger than its rows by a header or a footer.
_HEADROOM = 0.95
_MIN_ARROW_BYTES = 1 << 17
_LISTS = {"neighbors": ("index", "id", "distance", "metadata"), "probabilities": ("values",)}


def classify(
    connection: Connection,
    dataset: str,
    queries: Any,
    options: Options,
    progress: Progress | None = None,
) -> Answer:
    """The server's JSON, as if it had answered all of the queries at once.

    With `answer=file` or `csv`, it is the labelled file's report and its `content`.
    """
    batch, options = batch_of(queries), given(options)
    if isinstance(options.get("include"), str):
        options["include"] = [options["include"]]
    try:
        answers = _in_pieces(connection, dataset, batch, options, progress)
    except TooLarge:
        if not isinstance(batch, File):
            raise
        from vicinal.client.splitting import divided

        def count_rows(sample: Batch) -> int:
            asked = options | {"answer": "json", "include": [], "skip_footer": 0}
            return len(_ask(connection, dataset, sample, 0, len(sample), asked)["labels"])

        if (rows := divided(batch.content, options, count_rows)) is None:
            raise
        batch, answers = rows, _in_pieces(connection, dataset, rows, options, progress)
    if len(answers) == 1:
        return answers[0]
    return _joined_files(answers, batch) if "content" in answers[0] else _joined(answers)


def _in_pieces(
    connection: Connection, dataset: str, batch: Batch, options: Options, progress: Progress | None
) -> list[Answer]:
    answers: list[Answer] = []
    start, size = 0, len(batch) if batch.nbytes < _SMALL_BYTES else _fitting(connection, batch)
    while start < len(batch) or not answers:
        stop = min(start + size, len(batch))
        try:
            answers.append(_ask(connection, dataset, batch, start, stop, options))
        except TooLarge:
            if stop - start <= 1:
                raise
            # The limits on work and on the answer depend on the dataset, and halving finds them.
            size = min((stop - start + 1) // 2, _fitting(connection, batch))
            continue
        except Invalid as error:
            if start:
                error.detail += f" This counts from query {start:,}, where the piece starts."
                error.args = (error.detail,)
            raise
        # The first answer pins the version, so that a write cannot fall between two pieces.
        start, options = stop, options | {"version": answers[0]["version"]}
        if progress:
            progress(stop / len(batch))
    return answers


def _fitting(connection: Connection, batch: Batch) -> int:
    limits = connection.limits
    share = _HEADROOM * min(limits["max_file_bytes"], _PIECE_BYTES) / max(batch.nbytes, 1)
    return max(1, min(limits["max_queries"], int(share * len(batch))))


def _ask(
    connection: Connection, dataset: str, batch: Batch, start: int, stop: int, options: Options
) -> Answer:
    piece, reading = batch.piece(start, stop)
    if isinstance(piece, Body):
        # How a piece is laid out is known only here. What its cells mean, the caller may say.
        own = {name: options[name] for name in ("id", "missing") if name in options}
        path, query, body = "classify-file", options | given(reading) | own, piece
    else:
        fields = {name: value for name, value in options.items() if name != "version"}
        path, query = "classify", {"version": options.get("version")}
        body = json_body({"queries": piece, **fields})
    if options.get("answer", "json") != "json":
        return connection.post_for_file(route("datasets", dataset, path), query, body)
    if isinstance(piece, Body) and _suits_arrow(piece, options):
        from vicinal.client.arrow_answer import read_answer

        return read_answer(connection.post_for_arrow(route("datasets", dataset, path), query, body))
    return dict(connection.call("POST", route("datasets", dataset, path), query, body))


def _suits_arrow(queries: Body, options: Options) -> bool:
    """JSON is the quicker for a few queries, and for objects and lists of uneven length."""
    is_flat = {"neighbors", "probabilities"}.issuperset(options.get("include", ()))
    return len(queries) >= _MIN_ARROW_BYTES and is_flat and not options.get("coverage")


def _joined_files(answers: list[Answer], batch: Batch) -> Answer:
    from vicinal.client.splitting import joined

    counts = {name: sum(each[name] for each in answers) for name in ("n_rows", "n_abstained")}
    content = joined([each["content"] for each in answers], answers[0]["format"], batch)
    counts["exact"] = all(answer.get("exact", True) for answer in answers)
    return answers[0] | counts | {"warnings": _warnings(answers), "content": content}


def _warnings(answers: list[Answer]) -> list[Any]:
    return list({each["message"]: each for part in answers for each in part["warnings"]}.values())


def _joined(answers: list[Answer]) -> Answer:
    def concatenated(parts: list[Answer], *names: str) -> Answer:
        shared = (name for name in names if all(name in part for part in parts))
        return {name: list(chain.from_iterable(part[name] for part in parts)) for name in shared}

    whole = {name: answers[0][name] for name in ("dataset", "version")}
    whole["exact"] = all(answer.get("exact", True) for answer in answers)
    whole |= concatenated(answers, "labels", "vote_tied", "ids", "label_sets", "traces")
    whole["warnings"] = _warnings(answers)
    for name, lists in _LISTS.items():
        if name in answers[0]:
            parts = [answer[name] for answer in answers]
            whole[name] = parts[0] | concatenated(parts, *lists)
    return whole
