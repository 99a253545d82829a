"""What makes a function a command that calls the server: its client, and how it fails."""

import re
import sys
from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from vicinal import errors
from vicinal.cli.output import printable
from vicinal.client.errors import JobFailed

if TYPE_CHECKING:
    from vicinal.client.client import Client
    from vicinal.client.connection import Connection

Command = Callable[..., None]

# 1 is any other failure, and 2 is click's code for a wrong command line.
EXIT_CODES: dict[type[Exception], int] = {
    errors.Invalid: 3,
    errors.Unreadable: 3,
    errors.TooLarge: 3,
    errors.Unauthenticated: 4,
    errors.Forbidden: 4,
    errors.NotFound: 5,
    errors.Conflict: 6,
    errors.Stale: 6,
    errors.Unavailable: 7,
    errors.Throttled: 7,
    JobFailed: 8,
}
INTERRUPTED = 130
_PARAMETER = (
    r"\B'[^']*'|\b(?P<name>[a-z_]+)=(?P<value>[\w:.-]*\w|)|`(?P<quoted>\w+)`"
    r"|\b(?P<bare>[a-z]+(_[a-z]+)+)\b"
)


def remote(command: Command) -> Command:
    """Adds --json, and turns each failure into a message and an exit code."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON, for errors too.")
    @wraps(command)
    def run(as_json: bool, **arguments: Any) -> None:
        click.get_current_context().meta["json"] = as_json
        # httpx loads rich and pygments for a command line of its own, unless that import fails.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        try:
            command(**arguments)
        except errors.VicinalError as error:
            _report(error, as_json)
            sys.exit(next((n for kind, n in EXIT_CODES.items() if isinstance(error, kind)), 1))
        except BrokenPipeError:
            raise  # click ends quietly when a pipe's reader has seen enough.
        except OSError as error:
            _report(errors.VicinalError(f"{error.filename or 'I/O'}: {error.strerror}."), as_json)
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)

    return run


def open_client() -> Client:
    from vicinal.client.client import Client

    return click.get_current_context().with_resource(Client())


def open_connection() -> Connection:
    """The client's lower half, which loads in a fraction of the time."""
    from vicinal.client.connection import Connection

    return click.get_current_context().with_resource(closing(Connection()))


def warn(messages: list[str]) -> None:
    for message in messages:
        _say("Warning", "yellow", message)


def _report(error: errors.VicinalError, as_json: bool) -> None:
    if as_json:
        from vicinal.schemas.problem import Problem

        click.echo(Problem.of(error).model_dump_json(exclude_none=True), err=True)
        return
    _say("Error", "red", error.detail)
    if len(error.faults) > 1:
        for fault in error.faults:
            place = f"line {fault.line}" if fault.line else fault.pointer or fault.parameter
            click.echo(printable(_with_flags(f"  {place}: {fault.detail}")), err=True)


def _say(kind: str, color: str, message: str) -> None:
    heading = click.style(f"{kind}:", fg=color, bold=True)
    click.echo(f"{heading} {printable(_with_flags(message))}", err=True)


def _with_flags(message: str) -> str:
    """The server advises `skip_rows=1`, which is `--skip-rows 1` here. Quoted text is left be."""
    parameters = click.get_current_context().command.params
    options = {each.name: each for each in parameters if isinstance(each, click.Option)}
    if "if_match" in options:
        message = message.replace("If-Match", "if_match")

    def respelled(found: re.Match[str]) -> str:
        if not (option := options.get(found["name"] or found["quoted"] or found["bare"])):
            return found[0]
        value = "" if option.is_flag else found["value"] or ""
        return f"{max(option.opts, key=len)} {value}".rstrip()

    return re.sub(_PARAMETER, respelled, message)
