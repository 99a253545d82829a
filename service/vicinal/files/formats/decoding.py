"""From the bytes of a text file to UTF-8."""

import codecs

from bs4 import UnicodeDammit

from vicinal.errors import Unreadable
from vicinal.files.faults import bad_option, show
from vicinal.files.grid import Context

_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}
# HTTP clients name these whatever they send, and the default reads all of them.
_NAMED_BY_HABIT = {"utf-8", "ascii", "iso8859-1", "cp1252"}
# Text in these may be valid UTF-8 as well, so that being valid proves nothing.
_PASSING_FOR_UTF8 = ("utf-16", "utf-32", "iso2022")


def to_utf8(data: bytes, context: Context) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    encoding, candidates = context.options.encoding, _candidates(context.charset)
    if encoding is not None:
        data = _decode(data, encoding).removeprefix("\ufeff").encode(errors="replace")
    elif candidates[0] != "utf-8" or not data.isascii():  # ASCII is spared two copies.
        decoded = UnicodeDammit(data, user_encodings=candidates)
        encoding = decoded.original_encoding
        # Any other is the guess of a detector that only some installations have.
        is_ours = encoding in (*candidates, decoded.detector.sniffed_encoding)
        if decoded.unicode_markup is None or decoded.contains_replacement_characters or not is_ours:
            raise Unreadable(
                f"The file is in no known format, and is not text in {' or '.join(candidates)}. "
                "If it is other text, name its encoding, as in encoding=shift_jis."
            )
        data = decoded.unicode_markup.encode(errors="replace")
    if data.count(b"\0", 0, 1000) * 8 > len(data[:1000]):
        raise Unreadable(
            "The file is in no known format, and is full of NUL bytes. If it is text in UTF-16 "
            "without a byte-order mark, pass encoding=utf-16-le or encoding=utf-16-be."
        )
    return data, encoding or "utf-8"


def _candidates(charset: str | None) -> list[str]:
    """What to try after a byte-order mark. Other text is hardly ever valid UTF-8 by chance."""
    name = _codec(charset) if charset else None
    if name is None or name in _NAMED_BY_HABIT:
        return ["utf-8", "cp1252"]
    return [name] if name.startswith(_PASSING_FOR_UTF8) else ["utf-8", name]


def _codec(encoding: str) -> str | None:
    """Python's name for a character set."""
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        return None
    name = codecs.lookup(encoding).name
    return None if name in _NOT_CHARACTER_SETS else name


def _decode(data: bytes, encoding: str) -> str:
    if _codec(encoding) is None:
        raise bad_option("encoding", f"{show(encoding)} is not a text encoding.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        problem = f"The file is not in {show(encoding)}: see byte {error.start:,}."
        raise bad_option("encoding", problem) from error
