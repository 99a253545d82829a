"""Options that several commands share. Each has the name of the API's own."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from vicinal.terms import Metric, ScalingChoice, TieBreak, Weights

Decorator = Callable[[Any], Any]

INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STANDARD = Path("-")


def one_of(names: object) -> click.Choice[str]:
    return click.Choice(get_args(names))


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def chosen(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, so that the server's defaults are the only ones."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def read_input(file: Path) -> bytes:
    return sys.stdin.buffer.read() if file == STANDARD else file.read_bytes()


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=help)


dataset = click.argument("dataset")
version = click.option("--version", metavar="N|TAG", help="By default, the latest.")
tie_break = click.option("--tie-break", type=one_of(TieBreak), help="Needed for an even k.")
seed = click.option("--seed", type=int, help="For what is drawn at random.")
test = click.option("--test", metavar="DATASET", help="Labelled rows to measure the error on.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
where = click.option(
    "--where", metavar="CONDITION", multiple=True, help="Only rows with year>=2020. Repeatable."
)
recall = click.option(
    "--recall", type=float, help="Use the index, to find this share of neighbors."
)
if_match = click.option("--if-match", metavar="VERSION", help="Only if this is still the latest.")


def _class_weights(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return text if text in (None, "balanced") else dict(json.loads(text or ""))
    except ValueError, TypeError:
        raise click.BadParameter('Give balanced, or factors by label: {"rare": 3}.') from None


# All settings of a vote but k, which each command takes in its own way.
vote = together(
    tie_break,
    click.option("--weights", type=one_of(Weights), help="By default, uniform."),
    click.option("--gamma", type=float, help="For gaussian and exponential weights."),
    click.option(
        "--class-weights", metavar="balanced|JSON", callback=_class_weights, help="Scales votes."
    ),
    click.option("--max-distance", type=float, help="No label if the nearest row is farther."),
    click.option("--min-share", type=float, help="No label if the winner has less of the vote."),
    click.option("--smoothing", type=float, help="Keeps every probability above 0."),
)

rates = together(
    click.option("--coverage", type=float, help="Add label sets that are right this often."),
    click.option("--reject-rate", type=float, help="No label if stranger than all but this share."),
)

measure = together(
    click.option("--metric", type=one_of(Metric), help="By default, sqeuclidean."),
    click.option("--scaling", type=one_of(ScalingChoice), help="By default, auto for tables."),
)

reading = together(
    click.option("--id", metavar="COLUMN", help="The column of row ids."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave out. Repeatable."),
    click.option(
        "--format", help="csv, xlsx, xls, ods, parquet, feather, arff, libsvm, jsonl, npy or npz."
    ),
    click.option("--encoding", help="Of text that is not UTF-8 or Windows-1252."),
    click.option("--separator", help="A mark, comma, semicolon, tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--header", type=bool, metavar="true|false", help="Whether columns are named."),
    click.option("--skip-rows", type=int, help="Lines above the table and its header."),
    click.option("--skip-footer", type=int, help="Rows at the end that are not data."),
    click.option("--sheet", help="A workbook's sheet."),
    click.option("--first-index", type=int, help="Of a libsvm file's columns: 0 or 1."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For 01/02/2024."),
    click.option("--missing", metavar="WORD", multiple=True, help="Means missing. Repeatable."),
    click.option("--letter-case", type=click.Choice(["keep", "merge"]), help="Is Red red?"),
)

job_rows = together(
    click.option("--where", metavar="CONDITION", multiple=True, help="Such as count>=5."),
    click.option("--sort", metavar="FIELD", help="After a minus sign, largest first."),
)
