"""Tables as people have them: JSON rows and files in, `Table` and `Queries` out, and exports."""

from vicinal.tables.json_rows import queries_from_json, table_from_json, to_json_rows
from vicinal.tables.target import Target

__all__ = ["Target", "queries_from_json", "table_from_json", "to_json_rows"]
