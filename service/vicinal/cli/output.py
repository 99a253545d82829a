"""Printing for people and for programs. Results go to stdout, and remarks to stderr."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from vicinal.cli.options import STANDARD
from vicinal.client.saving import save

# Control characters, and the marks that reorder text, would let a label rewrite the screen.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    return _UNPRINTABLE.sub(lambda it: it[0] if it[0] in keep else ascii(it[0])[1:-1], text)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def printed_json(result: Any) -> bool:
    """Print the result if --json asks for it, and say whether it did."""
    if wants_json():
        click.echo(as_json(result))
    return wants_json()


def as_json(result: Any) -> str:
    return json.dumps(result, default=lambda model: model.model_dump(mode="json"))


def say(text: str = "", bold: bool = False) -> None:
    click.secho(printable(text), bold=bold or None)


def remark(text: str) -> None:
    click.echo(printable(text), err=True)


def done(text: str, result: Any) -> None:
    if not printed_json(result):
        say(text)


def write(chunks: Iterable[bytes], file: Path, encoding: str | None = "utf-8") -> None:
    """A file's exact bytes, except that a terminal gets only text that it can safely show."""
    if file != STANDARD:
        save(chunks, file)
    elif not sys.stdout.isatty():
        for chunk in chunks:
            click.echo(chunk, nl=False)
    elif encoding:
        text = b"".join(chunks).decode(encoding).replace("\r\n", "\n").removeprefix("\ufeff")
        click.echo(printable(text, keep="\n\t").removesuffix("\n"))
    else:
        raise click.UsageError("The output is not text. Name a file for it with -o.")


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or f'{noun}s'}"


def percent(share: float) -> str:
    return f"{share:.1%}"


def spelled(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.10g}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
        case list():
            return ", ".join(map(spelled, value))
    return str(value)


def settings(chosen: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {spelled(value)}" for name, value in chosen.items())


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers align right. No cell is cut short, or read as markup."""
    from rich.cells import cell_len

    lines = [[printable(spelled(cell)) for cell in row] for row in (headings, *rows)]
    for at, column in enumerate(zip(*lines, strict=True)):
        is_numeric = all(re.fullmatch(r"[-+e\d.,%]*", text) for text in column[1:])
        width = max(map(cell_len, column))
        for line, text in zip(lines, column, strict=True):
            room = " " * (width - cell_len(text))
            line[at] = room + text if is_numeric else text + room
    for number, line in enumerate(lines):
        say("  ".join(line).rstrip(), bold=not number)


def fields(pairs: Iterable[tuple[str, str | None]]) -> None:
    """Named facts, one to a line. Those without a value are left out."""
    for name, value in pairs:
        if value:
            say(f"  {name:<12} {value}")


@contextmanager
def progress_bar(title: str, is_long: bool = True) -> Iterator[Callable[[float], None] | None]:
    """A bar on stderr that leaves no trace, or None where nobody would watch it."""
    if not (is_long and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    with progress.Progress(title, *columns, console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)
        # A bar pulses while its total is unknown, which is all there is to say before any progress.
        yield lambda share: bar.update(task, completed=0.99 * share, total=1 if share else None)
