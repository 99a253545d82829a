"""Showing and setting a dataset's model."""

from typing import Any

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, remote
from vicinal.cli.versions import add_version

_MAX_COLUMNS = 40


def _weights(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Any:
    try:
        return {name: float(weight) for name, weight in (it.rsplit("=", 1) for it in pairs)} or None
    except ValueError:
        raise click.BadParameter("Give a column and a number, as in width=2.") from None


@click.group()
def model() -> None:
    """Show or set how a dataset measures and votes."""


@model.command("show")
@options.dataset
@options.version
@remote
def show_model(dataset: str, version: str | None) -> None:
    """Show the distance's formula, and the default vote."""
    if output.printed_json(found := open_client().model(dataset, version)):
        return
    output.say(f"{dataset}, version {found.version}", bold=True)
    distance = {"learned": found.learned} if found.learned else {"scaling": found.scaling}
    output.fields(
        {"metric": found.metric, **distance, "vote": output.settings(found.defaults)}.items()
    )
    output.say()
    output.say(found.formula)
    output.say()
    headings = ["column", "type", "weight", "fill", "shift", "scale"][: 3 if found.learned else 6]
    lines = ([it.name, it.type, it.weight, it.fill, it.shift, it.scale] for it in found.columns)
    output.table(headings, [line[: len(headings)] for line in lines][:_MAX_COLUMNS])
    if found.learned or len(found.columns) > _MAX_COLUMNS:
        output.say("--json has every number of every column.")


@model.command("set")
@options.dataset
@options.measure
@click.option(
    "--column-weight",
    "column_weights",
    metavar="COLUMN=W",
    multiple=True,
    callback=_weights,
    help="0 leaves it out. Repeatable.",
)
@click.option("-k", type=int, help="How many neighbors vote.")
@options.vote
@options.rates
@options.recall
@options.if_match
@remote
def set_model(dataset: str, if_match: str | None, **asked: Any) -> None:
    """Add a version with these settings, and the others as they were."""
    if not (vote := options.chosen(asked)):
        raise click.UsageError("Name at least one setting.")
    chosen: dict[str, Any] = {
        name: vote.pop(name) for name in ("metric", "scaling") if name in vote
    }
    old = open_client().dataset(dataset)
    if weights := vote.pop("column_weights", None):
        chosen["column_weights"] = old.column_weights | weights
    if vote:
        # A new distance starts from no vote, and gamma belongs to its kind of weights.
        kept = {} if old.learned and chosen.keys() & {"metric", "scaling"} else old.defaults
        lapsed = "gamma" if "weights" in vote else None
        chosen["defaults"] = {name: it for name, it in kept.items() if name != lapsed} | vote
    add_version(dataset, model=chosen, if_match=if_match or old.version)


COMMANDS: list[click.Command] = [model]
