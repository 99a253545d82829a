"""Looking after jobs, and drawing datasets and what jobs found."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, remote

_job = click.argument("job")


@click.group(invoke_without_command=True)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@remote
def jobs(limit: int) -> None:
    """List your jobs, newest first, or look after one."""
    if click.get_current_context().invoked_subcommand:
        return
    if not output.printed_json(found := list(islice(open_client().jobs(), limit))):
        output.table(
            ["id", "kind", "dataset", "version", "state", "done", "created"],
            (
                [j.id, j.kind, j.dataset, j.version, j.state, f"{j.progress:.0%}", j.created_at]
                for j in found
            ),
        )


@jobs.command()
@_job
@remote
def show(job: str) -> None:
    """Show a job's state, or what it found."""
    from vicinal.cli import reports

    client = open_client()
    reports.report(client, client.job(job))


@jobs.command()
@_job
@remote
def wait(job: str) -> None:
    """Wait for a job, and show what it found. Ctrl-C leaves it running."""
    from vicinal.cli import reports

    client = open_client()
    reports.report(client, reports.follow(client, client.job(job)))


@jobs.command()
@_job
@remote
def cancel(job: str) -> None:
    """Cancel a job. One that has ended stays as it is."""
    found = open_client().cancel(job)
    output.done(f"Job {found.id}: {found.state}.", found)


@jobs.command()
@_job
@remote
def delete(job: str) -> None:
    """Delete a job that has ended, with its rows."""
    open_client().delete_job(job)
    output.done(f"Deleted job {job}.", {"id": job})


@jobs.command()
@_job
@options.job_rows
@click.option("-o", "--output", "file", type=options.OUTPUT, default="-", help="A file to write.")
@remote
def rows(job: str, file: Path, **selection: Any) -> None:
    """Write what a job found about each row, as CSV."""
    from vicinal.client.jobs import job_route

    client = open_client()
    if output.wants_json():
        output.write([output.as_json(list(client.job_rows(job, **selection))).encode()], file)
    else:
        output.write(client.connection.download(job_route(job, "rows.csv"), selection), file)


@click.command()
@click.argument("dataset", required=False)
@click.option("--job", help="Draw what this job found, and not a dataset.")
@click.option("--layout", is_flag=True, help="Draw every row among its neighbors, for wide data.")
@click.option("-o", "--output", "file", type=options.OUTPUT, required=True, help="An SVG file.")
@click.option("--x", metavar="COLUMN", help="Runs across. By default the first numeric one.")
@click.option("--y", metavar="COLUMN", help="Runs up. By default the next.")
@click.option("--box", metavar="XMIN,YMIN,XMAX,YMAX", help="By default, around the rows.")
@click.option("--at", metavar="COLUMN=VALUE", multiple=True, help="Where to cut another column.")
@click.option("--view", help="Of a job: cells, distance, kept or k.")
@click.option("-k", type=int, help="Draw the label of each point, and not the cells.")
@options.vote
@options.version
@remote
def plot(dataset: str | None, job: str | None, layout: bool, file: Path, **asked: Any) -> None:
    """Draw a dataset's Voronoi cells or decisions, or what a job found."""
    if (dataset is None) == (job is None):
        raise click.UsageError("Give either a DATASET or a --job.")
    if file.suffix.lower() not in ("", ".svg"):
        raise click.UsageError(f"Pictures are SVG, so the file cannot end in {file.suffix}.")
    client, asked = open_client(), options.chosen(asked)
    if layout and dataset:
        from vicinal.cli import reports

        job = reports.follow(client, client.start("layout", dataset, asked.pop("version", None))).id
    svg = client.plot_job(job, **asked) if job else client.plot(dataset or "", **asked)
    output.write([svg.encode()], file)
    if file != options.STANDARD:
        output.done(f"Wrote {file}.", {"file": str(file)})


COMMANDS: list[click.Command] = [plot, jobs]
