"""The commands that start a job."""

from pathlib import Path
from typing import Any

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, remote
from vicinal.terms import (
    CondenseMethod,
    EditMethod,
    Learn,
    Metric,
    Objective,
    PrototypeMethod,
    Scaling,
)

_no_wait = click.option("--no-wait", is_flag=True, help="Print the job's id, and leave it running.")
_starting = options.together(options.version, options.where, _no_wait, remote)
_reducing = options.together(
    click.option("--into", metavar="DATASET", help="Store the outcome. Without it, a preview."),
    options.flag("--replace", "If that dataset exists, add a version to it."),
    options.test,
)
_saving_rows = click.option(
    "--rows",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write what was found about each row to this CSV file.",
)


def run_job(
    dataset: str, no_wait: bool = False, rows: Path | None = None, kind: str = "", **request: Any
) -> None:
    """By default the kind that the current command is named after."""
    from vicinal.cli import reports

    if no_wait and rows:
        raise click.UsageError("--rows needs the job's end, so it cannot go with --no-wait.")
    client, kind = open_client(), kind or str(click.get_current_context().command.name)
    job = client.start(kind, dataset, **options.chosen(request))
    if no_wait:
        output.done(job.id, job)
        return
    try:
        job = reports.follow(client, job)
    except KeyboardInterrupt:
        output.remark(f"Job {job.id} is {client.cancel(job).state}.")
        raise
    if rows:
        client.export_job_rows(job, rows)
    reports.report(client, job)


@click.command()
@options.dataset
@click.option("--learn", type=options.one_of(Learn), help="columns keeps them apart in a trace.")
@click.option("--objective", type=options.one_of(Objective), help="balanced is for rare classes.")
@options.test
@options.seed
@options.flag("--dry-run", "Report, and add no version.")
@options.recall
@_starting
def tune(**asked: Any) -> None:
    """Learn the distance and the vote, and add them as a new version."""
    run_job(**asked)


@click.command()
@options.dataset
@click.option("-k", "ks", type=int, multiple=True, help="Repeatable. By default 1, 3, … 15.")
@options.vote
@options.test
@click.option("--metric", type=options.one_of(Metric), multiple=True, help="Also try this one.")
@click.option("--scaling", type=options.one_of(Scaling), multiple=True, help="Also try this one.")
@options.seed
@options.recall
@_starting
def evaluate(metric: tuple[str, ...], scaling: tuple[str, ...], **asked: Any) -> None:
    """Measure the error for several k, and bound the Bayes error.

    Without --test, each row is classified by the others.
    """
    run_job(compare=options.chosen({"metrics": metric, "scalings": scaling}) or None, **asked)


@click.command()
@options.dataset
@click.option("--threshold", type=float, help="Flag scores above this. By default 0.5.")
@_saving_rows
@options.recall
@_starting
def audit(**asked: Any) -> None:
    """Find the rows whose label is probably wrong."""
    run_job(**asked)


@click.command()
@options.dataset
@options.version
@click.option("--show", is_flag=True, help="Show the index that there is, and build none.")
@click.option("--delete", is_flag=True, help="Delete it, so that every search is exact.")
@_no_wait
@remote
def index(dataset: str, version: str | None, show: bool, delete: bool, no_wait: bool) -> None:
    """Build the index that --recall uses. The server then keeps it up to date."""
    from vicinal.cli import reports

    if show + delete + no_wait > 1 or (delete and version):
        raise click.UsageError("--show and --no-wait go alone, and --delete is for all versions.")
    if delete:
        open_client().delete_index(dataset)
        output.done(f"Deleted the index of {dataset}.", {"deleted": dataset})
    elif not show:
        run_job(dataset, no_wait, version=version)
    elif not output.printed_json(found := open_client().index_of(dataset, version)):
        reports.index(found)


@click.command()
@options.dataset
@options.seed
@_saving_rows
@options.recall
@_starting
def layout(**asked: Any) -> None:
    """Place the rows in a plane in which neighbors stay neighbors."""
    run_job(**asked)


@click.command()
@click.argument("job")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0, help="Only the surer rows.")
@remote
def relabel(job: str, min_score: float) -> None:
    """Accept the labels that an audit suggests, as a new version.

    It is refused if the dataset has changed since the audit.
    """
    client = open_client()
    audited, changed = client.job(job), client.relabel(job, min_score)
    if changed.version == audited.version:
        output.done(f"There is nothing to relabel in {audited.dataset}.", changed)
        return
    step = next(it for it in client.versions(audited.dataset) if it.version == changed.version)
    relabelled = output.count(step.n_relabelled, "row")
    output.done(
        f"Relabelled {relabelled}: {audited.dataset} is at version {step.version}.", changed
    )


@click.command()
@options.dataset
@click.option("--threshold", type=float, help="A higher error is bad. By default 0.3.")
@options.test
@_saving_rows
@options.recall
@_starting
def cell_errors(**asked: Any) -> None:
    """Find which Voronoi cells make the errors, and why."""
    run_job(**asked)


@click.command()
@options.dataset
@click.option("--method", type=options.one_of(EditMethod), help="By default, wilson.")
@click.option("-k", type=int, help="How many other rows vote on each. By default 3.")
@options.tie_break
@click.option("--protect", metavar="LABEL", multiple=True, help="Keep this class. Repeatable.")
@_reducing
@_saving_rows
@options.recall
@_starting
def edit(protect: tuple[str, ...], **asked: Any) -> None:
    """Remove the rows that their neighbors contradict."""
    classes = open_client().dataset(asked["dataset"], asked["version"]).classes if protect else []
    labels = {str(each.label): each.label for each in classes}
    run_job(protect=[labels.get(text, text) for text in protect], **asked)


@click.command()
@options.dataset
@click.option("--method", type=options.one_of(CondenseMethod), help="By default, hart.")
@options.flag("--prune", "Then drop every row that consistency does not need.")
@options.flag("--edit-first", "First remove the rows that their 3 neighbors outvote.")
@options.seed
@_reducing
@_saving_rows
@_starting
def condense(**asked: Any) -> None:
    """Keep only the rows that 1-NN needs."""
    run_job(**asked)


@click.command()
@options.dataset
@click.option("--size", type=int, required=True, help="How many, over all classes.")
@click.option("--method", type=options.one_of(PrototypeMethod), help="By default, lvq.")
@options.seed
@_reducing
@_starting
def prototypes(**asked: Any) -> None:
    """Replace the rows with a few well-placed ones."""
    run_job(**asked)


COMMANDS: list[click.Command] = [
    tune,
    index,
    evaluate,
    audit,
    relabel,
    cell_errors,
    layout,
    edit,
    condense,
    prototypes,
]
