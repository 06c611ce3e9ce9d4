"""The `sarcasm review` command."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from sarcasm_edge import commands, files, judged, progress, sampling, terminal
from sarcasm_edge.files.columns import fold
from sarcasm_edge.files.labels import KIND_COLUMN, WEIGHT_COLUMN
from sarcasm_edge.files.table import Row, as_text
from sarcasm_runtime.errors import InputError

# The model's own label and score are left out: they would sway the person who fills in the sheet.
_OURS = ("row", "text", "label", KIND_COLUMN, WEIGHT_COLUMN)
_EXAMPLES = (
    "sarcasm review --input tickets.csv --output sheet.xlsx",
    "sarcasm-bench accuracy sheet.xlsx    # once it is filled in",
    "sarcasm-export train sheet.xlsx --quick --output my-bundle",
)


@click.command(epilog=commands.examples(*_EXAMPLES, strategies=True))
@click.option(
    "--input", "source", metavar="FILE", required=True, help="A file of texts, or - for standard input."
)
@click.option(
    "--output", type=commands.PATH, required=True, help="The sheet: a new .xlsx, .csv or .tsv file."
)
@click.option(
    "--rows",
    "size",
    type=click.IntRange(3),
    default=sampling.ROWS,
    show_default=True,
    help="Rows in the sheet.",
)
@commands.column
@commands.encoding
@commands.detector
def review(
    source: str, output: Path, size: int, column: str | None, encoding: str | None, **settings: Any
) -> None:
    """Write a sheet of texts for a person to label.

    It holds flags, near misses and a random sample of the rest. Put yes or no in its label column, and
    give it to learn, sarcasm-export calibrate, sarcasm-export train or sarcasm-bench accuracy.
    """
    if (style := files.format_for(output) or "") not in ("xlsx", "csv", "tsv"):
        raise click.UsageError("--output must name a .xlsx, .csv or .tsv file")
    if output.is_file():
        raise InputError(f"{output} already exists, and may hold someone's labels. Choose another --output.")
    with (
        files.open_table(output, style) as append,
        files.open_rows(source, column=column, encoding=encoding) as table,
        commands.open_detector(settings) as detector,
    ):
        results = judged.classified(
            detector, progress.shown(table, "Classifying", lambda _: table.progress())
        )
        drawn = sampling.draw(((row, verdict) for row, verdict, _ in results), detector.threshold, size)
        if not drawn:
            raise InputError(
                f"{table.name}: has no text that could be judged, so there is nothing to review."
            )
        own = _own_columns([row for row, _, _ in drawn])
        append([*_OURS, *own.values()])
        for row, kind, weight in drawn:
            append([row.number, row.text, None, kind, round(weight, 4), *map((row.cells or {}).get, own)])
    kinds = Counter(each.kind for each in drawn)
    flags, near, rest = (kinds[kind] for kind in sampling.KINDS)
    terminal.note(
        f"Wrote {output}: {len(drawn):,} of {sum(each.weight for each in drawn):,.0f} texts "
        f"({flags:,} flagged, {near:,} near misses, {rest:,} random). "
        "In its label column, put yes for sarcastic or no."
    )


def _own_columns(rows: list[Row]) -> dict[str, str]:
    """The input's other columns, each with a heading that cannot be taken for one of ours."""
    differs = (
        name for row in rows for name, value in (row.cells or {}).items() if as_text(value) != row.text
    )
    headings = dict.fromkeys(differs, "")
    taken = set(map(fold, _OURS))
    for name in headings:
        heading = name
        while fold(heading) in taken:
            heading = f"input_{heading}"
        headings[name] = heading
        taken.add(fold(heading))
    return headings
