"""Small files in every format, and short ways to read them."""

import io
from datetime import date

import numpy as np
import openpyxl
import polars as pl

from vicinal.schemas.lineage import Derivation, Preparation, Provenance
from vicinal.schemas.reading import FileOptions, ReadOptions
from vicinal.settings import Limits
from vicinal.tables import Target, read_queries, read_table, to_json_rows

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


def read(data, limits=LIMITS, target=None, **options):
    return read_table(as_bytes(data), ReadOptions(**options), limits, target)


def ask(data, target, limits=LIMITS, **options):
    return read_queries(as_bytes(data), FileOptions(**options), limits, target)


def target_of(imported):
    table, reading = imported.table, imported.reading
    text_labels = isinstance(table.labels.classes[0], str)
    text_ids = table.ids is not None and table.ids.dtype == object
    return Target(table.columns, reading.label_column, reading.id_column, text_labels, text_ids)


def rows_of(table):
    return to_json_rows(table.columns, table.values)


def codes_of(notices):
    return [notice.code for notice in notices]


def provenance(n_columns):
    preparation = Preparation(
        metric="manhattan",
        scaling="standard",
        fill=[0.1] * n_columns,
        shift=[1 / 3] * n_columns,
        scale=[2e-7] * n_columns,
    )
    source = Derivation(dataset="a", version=2, fingerprint="f", kind="edit", parameters={"k": 3})
    return Provenance(preparation=preparation, derived_from=source, next_id=9)


def written(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def npy(array):
    return written(lambda buffer: np.save(buffer, array))


def npz(**arrays):
    return written(lambda buffer: np.savez_compressed(buffer, **arrays))


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def typed_rows():
    return [
        [*row[:2], date.fromisoformat(row[2]), *row[3:], label]
        for row, label in zip(ROWS, LABELS, strict=True)
    ]


def frame():
    return pl.DataFrame(typed_rows(), schema=[*NAMES, "label"], orient="row")
