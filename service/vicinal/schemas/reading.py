"""How to read a file, and what reading it found."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PrivateAttr

from vicinal.schemas.base import Answer, Request
from vicinal.terms import FeatureType, MetadataType

FileFormat = Literal[
    "csv", "xlsx", "xls", "ods", "parquet", "feather", "arff", "libsvm", "jsonl", "npy", "npz"
]
Compression = Literal["gzip", "zip"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
LabelReason = Literal["option", "format", "dataset", "name", "last_column"]
_NoFeatureReason = Literal["id", "serial_number", "name", "free_text", "declared", "weight"]
IgnoreReason = Literal["option", "empty", "notes", _NoFeatureReason, "not_in_dataset"]
MetadataReason = Literal["option", "dataset", "beside_vector", _NoFeatureReason]
SkipReason = Literal["option", "title", "units", "blank", "missing_label"]

MAX_LISTED = 100
"""The most entries in a list of a `Reading` that could otherwise grow with the file."""

Separator = Annotated[str, Field(pattern=r"^(tab|space|comma|semicolon|[\t !#-&(-/:-@\[-`{-~])$")]
TypeOverride = Annotated[str, Field(pattern=r"^.+:(numeric|categorical|boolean|date|vector)$")]


class ColumnSpec(Request):
    """A column of rows sent as JSON."""

    name: str
    type: FeatureType | None = None
    """By default, the type of its values. Beside a vector, a column without one is metadata."""


class IgnoredColumn(Answer):
    index: int
    """The column's 0-based position in the file."""
    name: str | None
    reason: IgnoreReason


class MetadataColumn(Answer):
    index: int
    """The column's 0-based position in the file."""
    header: str | None
    """What the file calls it."""
    name: str
    """What the dataset calls it. That differs if the header is empty or names something else."""
    type: MetadataType
    reason: MetadataReason


class FileLayout(Answer):
    """Where an imported file had the columns that are no features."""

    label_index: int
    id_index: int | None
    ignored_columns: list[IgnoredColumn]
    metadata_columns: list[MetadataColumn] = []


class FileDefaults(Answer):
    """What an import was told and found about its file. Later files are read alike."""

    missing: list[str] = []
    date_order: DateOrder | None = None
    letter_case: Literal["keep", "merge"] | None = None
    decimal: DecimalMark | None = None
    """Settles the numbers of a later file that gives no hint of its own."""
    layout: FileLayout | None = None
    """Null if the rows came as JSON, or if it was not recorded."""

    @classmethod
    def of(cls, options: FileOptions) -> Self:
        return cls(**options.model_dump(include=set(cls.model_fields)))

    def fill[Options: FileOptions](self, options: Options) -> Options:
        told = {name: getattr(self, name) for name in ("missing", "date_order", "letter_case")}
        unset = {name: value for name, value in told.items() if not getattr(options, name)}
        filled = options.model_copy(update=unset)
        filled._inherited = self
        return filled


class FileOptions(Request):
    """Overrides of what is guessed about a file. A column is a name or a 0-based position."""

    format: FileFormat | None = None
    """`csv` covers all separated and space-aligned text. gzip and zip are undone first."""
    encoding: str | None = None
    """Needed for text that is not UTF-8 or Windows-1252, and has no byte-order mark or charset."""
    separator: Separator | None = None
    """A punctuation mark, `comma`, `semicolon`, `tab`, or `space` for any run of spaces."""
    decimal: DecimalMark | None = None
    """The decimal mark. The other mark may then group thousands."""
    header: bool | None = None
    """Whether the first row of the table names its columns."""
    skip_rows: NonNegativeInt | None = None
    """How many lines stand above the table and its header."""
    skip_footer: NonNegativeInt | None = None
    """How many rows at the end, such as totals, are not data. Blank rows do not count."""
    sheet: str | None = None
    """A workbook's sheet, by name or 0-based position. By default, the first with a table."""
    first_index: Annotated[int, Field(ge=0, le=1)] | None = None
    """The index of a libsvm file's first column. By default 1, unless the file uses 0."""
    date_order: DateOrder | None = None
    """Whether 01/02/2024 has the day or the month first."""
    missing: list[str] = []
    """The words that mean a missing cell, in place of NA, ?, nan, null and the like."""
    letter_case: Literal["keep", "merge"] | None = None
    """What to do with text that differs only in letter case. By default, words are merged."""
    id: str | None = None
    """The column of row ids."""
    ignore: list[str] = []
    """Columns to leave out."""

    _inherited: FileDefaults | None = PrivateAttr(None)

    @property
    def inherited(self) -> FileDefaults:
        """What `FileDefaults.fill` passed on from the dataset that the file is for."""
        return self._inherited or FileDefaults()


class ReadOptions(FileOptions):
    """Overrides of what is guessed about a file of labelled rows."""

    label: str | None = None
    """The column of labels."""
    type: list[TypeOverride] = []
    """A column and its type, such as `width:numeric` or `zip:categorical`. It is a feature."""
    metadata: list[str] = []
    """Columns to keep with the rows, and never measure."""
    skip_unlabeled: bool = False
    """Leave out the rows whose label is missing, where the file would be refused."""


class SkippedLine(Answer):
    line: int
    """Counted from 1."""
    reason: SkipReason


class Reading(Answer):
    """What was detected, skipped and filled in. Null where the format has no such thing."""

    format: FileFormat
    compression: Compression | None = None
    encoding: str | None = None
    separator: str | None = None
    """One character. A space stands for any run of spaces and tabs."""
    collapsed_separators: bool = False
    """Whether doubled separators were read as one, which made the row widths agree."""
    decimal: DecimalMark | None = None
    sheet: str | None = None
    header: bool
    """Whether the file names its columns."""
    n_rows: int
    label_column: str | None
    """Null when the column has no name."""
    label_index: int
    label_reason: LabelReason
    """Why this column was taken for the labels."""
    id_column: str | None
    """Null when there are no ids, or their column has no name."""
    id_index: int | None
    feature_indices: list[int] = []
    """The position of each of the dataset's columns."""
    metadata_columns: list[MetadataColumn] = []
    ignored_columns: list[IgnoredColumn]
    """The first 100 of those that are not stored."""
    n_ignored_columns: int
    skipped_lines: list[SkippedLine]
    """The first 100."""
    n_skipped_lines: int
    missing_cells: dict[str, int]
    """How many cells will be filled in, for the first 100 columns that have any."""
    n_missing_cells: int
    n_rows_with_missing: int


class PreviewColumn(Answer):
    name: str | None
    cells: list[str | None]
    """Cut off after 100 characters."""


class Preview(Answer):
    """The first rows of a file, before any column has a role or a type."""

    format: FileFormat
    header: bool
    n_rows: int
    columns: list[PreviewColumn]
