"""Saying where the input is wrong, in the same words for JSON and for files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from vicinal.errors import MAX_FAULTS, Fault, Invalid, Unreadable, VicinalError

# Turns a position in a column, and what is wrong there, into a fault that points at the input.
Locate = Callable[[int, str], Fault]

_MAX_SHOWN = 60
_MAX_NAMED = 10


def show(value: object) -> str:
    """A value as a message quotes it: short, and safe to encode."""
    if isinstance(value, int) and value.bit_length() > 1024:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value[:_MAX_SHOWN] if isinstance(value, str) else value)
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…"


def show_all(values: Iterable[object]) -> str:
    first = list(islice(values, _MAX_NAMED + 1))
    return ", ".join(map(show, first[:_MAX_NAMED])) + (", …" if first[_MAX_NAMED:] else "")


def refusal(faults: Iterable[Fault], rule: str) -> Invalid:
    """The error for some faults: it spells out the first, then the rule or the way out."""
    first, *others = listed = list(islice(faults, MAX_FAULTS))
    where = first.pointer or f"Line {first.line}"
    if first.column is not None:
        where += f", column {show(first.column)}"
    lines = [fault.line for fault in others if fault.line not in (None, first.line)]
    also = f" (see also line{'s' * (len(lines) > 1)} {show_all(lines)})" if lines else ""
    return Invalid(f"{where}: {first.detail}{also}. {rule}", listed)


def bad_line(line: int, detail: str, rule: str) -> Invalid:
    return refusal([Fault(detail, line=line)], rule)


def bad_option(parameter: str, detail: str) -> Invalid:
    return Invalid(detail, [Fault(detail, parameter=parameter)])


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Blame the file for whatever a library raises while it parses one."""
    try:
        yield
    except VicinalError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is not an `Exception`.
        cause = ascii(str(error).partition("\n")[0][:200])
        raise Unreadable(f"The file is not readable as {kind}: {cause}.") from error
