"""A trace as its four steps."""

from vicinal.cli.output import count, say, spelled, table
from vicinal.schemas.classifying import Trace
from vicinal.schemas.datasets import ColumnInfo, Dataset

_MAX_COLUMNS = 10
_FORMULAS = {
    "sqeuclidean": "the sum of the squared differences",
    "manhattan": "the sum of the absolute differences",
    "cosine": "half the squared distance between the unit vectors",
}
_ABSTENTIONS = {
    "max_distance": "the nearest row is too far away",
    "min_share": "the winner has too small a share of the vote",
    "tie": "the vote is tied",
}


def show_trace(dataset: Dataset, trace: Trace) -> None:
    columns = dataset.columns[:_MAX_COLUMNS]
    say(f"1. The query, against {dataset.name}, version {trace.version}", bold=True)
    _query(columns, trace)
    say()
    say(f"2. The distance of each row: {_FORMULAS[trace.metric]}", bold=True)
    _distances([column.name for column in columns], trace, dataset.n_rows)
    say()
    say(f"3. The nearest {trace.rule.k}", bold=True)
    _nearest(trace)
    say()
    say("4. The vote", bold=True)
    _vote(trace)


def _query(columns: list[ColumnInfo], trace: Trace) -> None:
    names, given = [column.name for column in columns], trace.query[:_MAX_COLUMNS]
    if trace.prepared_query is None:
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


def _distances(names: list[str], trace: Trace, n_rows: int) -> None:
    table(
        ["id", *names, "label", "distance", "rank"],
        ([it.id, *it.values[:_MAX_COLUMNS], it.label, it.distance, it.rank] for it in trace.rows),
    )
    if len(trace.rows) < n_rows:
        say(f"The other {count(n_rows - len(trace.rows), 'row')} rank below these.")
    if trace.prepared_query is not None:
        say("Distances are measured after scaling and filling in.")


def _nearest(trace: Trace) -> None:
    rows = {row.index: row for row in trace.rows}
    weights = {each.index: each.weight for each in trace.contributions or ()}
    table(
        ["rank", "id", "label", "distance", "weight"],
        (
            [row.rank, row.id, row.label, row.distance, weights.get(row.index, 1)]
            for row in map(rows.__getitem__, trace.nearest)
        ),
    )
    if trace.distance_tied:
        say("The next row is just as far, so the order of the rows decided.")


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
