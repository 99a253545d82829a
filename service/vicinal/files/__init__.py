"""Tables as people have them: JSON rows and files in, `Table` and `Queries` out, and exports.

No library reads users' files safely with its own guessing, so libraries only parse, and every
guess is made here, reported in a `Reading` and open to an override. A file goes three steps:

1. `formats` turns the bytes into a `Grid`: columns of cells, and the line of each row. The layout
   of text is found on its head, and a strict reader then parses the body.
2. `roles` says which columns are the labels (`label_choice`), the ids, the features, and
   metadata (`asides`). `fitting` matches them with those of a dataset.
3. `keys` reads the labels and ids, `inference` guesses each feature's type, and `features` or
   `vectors` reads its values. `metadata_cells` reads the rest.

JSON is already typed, so `json_rows` needs none of this. Both ways end in the same `checks`.

Two promises hold throughout. No row is dropped without a report, and what is ambiguous is refused
with the line and the option that settles it. Sizes are checked before the memory is spent.
"""

from vicinal.dataset.signature import Signature
from vicinal.files.exports import export, frame_to_csv
from vicinal.files.json_rows import queries_from_json, table_from_json, to_json_rows
from vicinal.files.preview import preview
from vicinal.files.read import Imported, read_queries, read_table

__all__ = [
    "Imported",
    "Signature",
    "export",
    "frame_to_csv",
    "preview",
    "queries_from_json",
    "read_queries",
    "read_table",
    "table_from_json",
    "to_json_rows",
]
