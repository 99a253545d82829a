"""A trace as its four steps."""

from collections.abc import Sequence
from textwrap import shorten

from vicinal.cli.output import count, say, spelled, table
from vicinal.schemas.classifying import Trace, TraceRow
from vicinal.schemas.datasets import ColumnInfo, Dataset

_MAX_COLUMNS, _MAX_TEXT, _N_PARTS = 10, 60, 3
_FORMULAS = {
    "sqeuclidean": "the sum of the squared differences",
    "manhattan": "the sum of the absolute differences",
    "cosine": "half the squared distance between the unit vectors",
}
_ABSTENTIONS = {
    "max_distance": "the nearest row is too far away",
    "min_share": "the winner has too small a share of the vote",
    "tie": "the vote is tied",
    "reject_rate": "the query is stranger than ordinary ones",
    "no_rows": "no row passes the filter",
}


def show_trace(dataset: Dataset, trace: Trace) -> None:
    columns = dataset.columns[:_MAX_COLUMNS]
    say(f"1. The query, against {dataset.name}, version {trace.version}", bold=True)
    _query(columns, trace, is_plain=not (dataset.learned or any(it.width for it in columns)))
    say()
    formula = _FORMULAS["sqeuclidean" if dataset.learned else trace.metric]
    say(f"2. The distance of each row: {formula}", bold=True)
    _distances([column.name for column in columns], trace, dataset)
    say()
    say(f"3. The nearest {trace.rule.k}", bold=True)
    _nearest(trace, [it.name for it in dataset.columns])
    say()
    say("4. The vote", bold=True)
    _vote(trace)


def _query(columns: list[ColumnInfo], trace: Trace, is_plain: bool) -> None:
    names, given = [column.name for column in columns], _cells(trace.query)
    if trace.prepared_query is None or not is_plain:
        table(names, [given])
    else:
        measured = (
            value if column.type == "categorical" else f"{number:.6g}"
            for column, value, number in zip(columns, given, trace.prepared_query, strict=False)
        )
        table(["", *names], [["given", *given], ["measured as", *measured]])
    if len(trace.query) > _MAX_COLUMNS:
        say(f"These are {_MAX_COLUMNS} of {len(trace.query):,} columns. --json has them all.")
    if trace.missing:
        say(f"Missing, and filled in: {spelled(trace.missing)}.")


def _cells(values: Sequence[object]) -> list[object]:
    return [
        f"[{spelled(it[:2])}, …]" if isinstance(it, list) and len(it) > 2 else it
        for it in values[:_MAX_COLUMNS]
    ]


def _distances(names: list[str], trace: Trace, dataset: Dataset) -> None:
    notes = list(dataset.metadata_columns)[:_MAX_COLUMNS]
    table(
        ["id", *names, "label", "distance", "rank", *notes],
        (
            [
                *(it.id, *_cells(it.values), it.label, it.distance, it.rank),
                *(shorten(spelled((it.metadata or {}).get(name)), _MAX_TEXT) for name in notes),
            ]
            for it in trace.rows
        ),
    )
    if trace.where:
        say("The other rows rank below these, or do not pass the filter.")
    elif len(trace.rows) < dataset.n_rows:
        say(f"The other {count(dataset.n_rows - len(trace.rows), 'row')} rank below these.")
    if dataset.learned:
        say("Distances are measured between learned points. `vicinal model show` says how.")
    elif trace.prepared_query is not None:
        say("Distances are measured after scaling and filling in.")


def _nearest(trace: Trace, names: list[str]) -> None:
    rows = {row.index: row for row in trace.rows}
    found = {each.index: each for each in trace.contributions or ()}

    def line(row: TraceRow) -> list[object]:
        own = found.get(row.index)
        cells: list[object] = [row.rank, row.id, row.label, row.distance, own.weight if own else 1]
        return [*cells, _largest(names, own.parts or [])] if own and has_parts else cells

    has_parts = any(len(each.parts or ()) == len(names) > _N_PARTS for each in found.values())
    headings = ["rank", "id", "label", "distance", "weight", "largest parts"][: 5 + has_parts]
    table(headings, (line(rows[index]) for index in trace.nearest))
    if trace.distance_tied:
        say("The next row is just as far, so the order of the rows decided.")


def _largest(names: list[str], parts: list[float]) -> str:
    ranked = sorted(zip(names, parts, strict=True), key=lambda pair: -pair[1])[:_N_PARTS]
    return ", ".join(f"{name} {part:.3g}" for name, part in ranked if part)


def _vote(trace: Trace) -> None:
    table(["label", "weight"], ([vote.label, vote.weight] for vote in trace.votes))
    say()
    if trace.abstained:
        say(f"No label: {_ABSTENTIONS[trace.abstained]}.", bold=True)
    elif trace.vote_tied:
        say(f"Label: {trace.label} (a tie, broken by the rule {trace.rule.tie_break})", bold=True)
    else:
        how = "a strict majority" if trace.strict_majority else "the most weight, but no majority"
        say(f"Label: {trace.label} ({how})", bold=True)
