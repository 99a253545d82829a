"""Small files in every format, and short ways to read them."""

import io
import json
import zipfile
from dataclasses import dataclass
from datetime import date

import numpy as np
import openpyxl
import polars as pl
import xlwt

from vicinal.dataset.description import Lineage
from vicinal.dataset.metadata import types_of
from vicinal.dataset.model import Model
from vicinal.dataset.provenance import Provenance
from vicinal.files import Signature, read_queries, read_table, to_json_rows
from vicinal.schemas.reading import FileOptions, ReadOptions
from vicinal.settings import Limits

LIMITS = Limits()

NAMES = ["width", "mass", "picked", "ripe", "colour"]
ROWS = [
    [1.5, 1200, "2024-01-15", True, "red"],
    [-2.25, 3400, "2024-02-20", False, "green"],
    [None, 15600, "2024-03-05", True, "red"],
    [3.125, 800, "2024-11-30", False, "dark blue"],
]
LABELS = ["apple", "pear", "apple", "Müller"]
CSV = """\
width,mass,picked,ripe,colour,label
1.5,1200,2024-01-15,true,red,apple
-2.25,3400,2024-02-20,false,green,pear
,15600,2024-03-05,true,red,apple
3.125,800,2024-11-30,false,dark blue,Müller
"""
ARFF = """\
% Fruit
@RELATION fruit
@attribute 'width' real
@attribute mass INTEGER
@attribute picked date "yyyy-MM-dd"
@attribute colour { red, green, 'dark, blue' }
@attribute class {apple,pear}
@data
1.5, 1200, "2024-01-15", 'dark, blue', pear
% A comment
?,3400,2024-02-20,green,apple
{1 7, 2 2024-03-05, 4 pear}
"""
LIBSVM = "+1 1:0.5 3:2 \n-1 qid:4 2:-1e-1 # a comment\n+1\n"


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def read(data, limits=LIMITS, signature=None, **options):
    return read_table(as_bytes(data), ReadOptions(**options), limits, signature)


def ask(data, signature, limits=LIMITS, **options):
    return read_queries(as_bytes(data), FileOptions(**options), limits, signature)


def signature_of(imported):
    table, reading = imported.table, imported.reading
    text_labels = isinstance(table.labels.classes[0], str)
    text_ids = table.ids is not None and table.ids.dtype == object
    names = reading.label_column, reading.id_column
    about = types_of(table.metadata)
    return Signature(table.columns, *names, text_labels, text_ids, table.labels.classes, about)


def rows_of(table):
    return to_json_rows(table.columns, table.values)


def codes_of(notices):
    return [notice.code for notice in notices]


def provenance(n_columns):
    preparation = Model(
        metric="manhattan",
        scaling="standard",
        fill=(0.1,) * n_columns,
        shift=(1 / 3,) * n_columns,
        scale=(2e-7,) * n_columns,
    )
    source = Lineage(dataset="a", version=2, fingerprint="f", kind="edit", parameters={"k": 3})
    return Provenance(
        preparation=json.loads(json.dumps(preparation.document())), derived_from=source, next_id=9
    )


def written(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def npy(array):
    return written(lambda buffer: np.save(buffer, array))


def npz(**arrays):
    return written(lambda buffer: np.savez_compressed(buffer, **arrays))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, method)

    return written(save)


@dataclass(frozen=True)
class Merged:
    """A cell of a workbook that covers others, which are given as None."""

    value: object
    down: int = 1
    across: int = 1


def _merged(cell):
    return cell if isinstance(cell, Merged) else Merged(cell)


def _cells(rows):
    for top, row in enumerate(rows):
        yield from ((top, left, _merged(cell)) for left, cell in enumerate(row) if cell is not None)


def _is_error(value):
    return value in ("#REF!", "#DIV/0!", "#NAME?")


def xlsx(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for top, left, cell in _cells(rows):
            sheet.cell(top + 1, left + 1, cell.value)
            if cell.down * cell.across > 1:
                sheet.merge_cells(None, top + 1, left + 1, top + cell.down, left + cell.across)
    return written(book.save)


def xls(hidden=(), **sheets):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name in hidden)
        for top, left, cell in _cells(rows):
            if _is_error(cell.value):
                sheet.row(top).set_cell_error(left, cell.value)
            elif cell.down * cell.across > 1:
                sheet.write_merge(
                    top, top + cell.down - 1, left, left + cell.across - 1, cell.value
                )
            else:
                sheet.write(top, left, cell.value, *[dated] * isinstance(cell.value, date))
    return written(book.save)


def ods(hidden=(), **sheets):
    def cell_xml(cell):
        value, text = cell.value, ""
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            kind, text = '"string"', f"<text:p>{value}</text:p>"
            kind += ' calcext:value-type="error"' * _is_error(value)
        elif isinstance(value, bool):
            kind = f'"boolean" office:boolean-value="{str(value).lower()}"'
        elif isinstance(value, date):
            kind = f'"date" office:date-value="{value}"'
        else:
            kind = f'"float" office:value="{value}"'
        return (
            f'<table:table-cell office:value-type={kind} table:number-rows-spanned="{cell.down}" '
            f'table:number-columns-spanned="{cell.across}">{text}</table:table-cell>'
        )

    def row_xml(row):
        return f"<table:table-row>{''.join(cell_xml(_merged(c)) for c in row)}</table:table-row>"

    # Like LibreOffice, this ends each sheet with all the empty cells that it could have.
    rest = (
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="16384"/></table:table-row>'
    )
    return ods_of(
        "".join(
            f'<table:table table:name="{name}" table:style-name="{"off" * (name in hidden)}">'
            f"{''.join(map(row_xml, rows))}{rest}</table:table>"
            for name, rows in sheets.items()
        )
    )


def ods_of(tables):
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    content = (
        f"<office:document-content {' '.join(spaces)} xmlns:calcext="
        '"urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">'
        '<office:automatic-styles><style:style style:name="off" style:family="table">'
        '<style:table-properties table:display="false"/></style:style></office:automatic-styles>'
        f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def names_of(table):
    return [column.name for column in table.columns]


def typed_rows():
    return [
        [*row[:2], date.fromisoformat(row[2]), *row[3:], label]
        for row, label in zip(ROWS, LABELS, strict=True)
    ]


def frame():
    return pl.DataFrame(typed_rows(), schema=[*NAMES, "label"], orient="row")
