"""Reading and writing users' files: text, CSV, TSV, JSON, JSON Lines and XLSX."""

from sarcasm_edge.files.atomic import atomic_path
from sarcasm_edge.files.formats import format_for, is_foreign
from sarcasm_edge.files.labels import Labelled, read_labelled, read_texts, read_weighted
from sarcasm_edge.files.reader import open_rows
from sarcasm_edge.files.results import ResultWriter, open_results, open_table
from sarcasm_edge.files.table import Row, Table

__all__ = [
    "Labelled",
    "ResultWriter",
    "Row",
    "Table",
    "atomic_path",
    "format_for",
    "is_foreign",
    "open_results",
    "open_rows",
    "open_table",
    "read_labelled",
    "read_texts",
    "read_weighted",
]
