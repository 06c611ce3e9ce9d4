"""The `sarcasm` command."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from sarcasm_edge import commands, files, judged, progress, terminal
from sarcasm_edge.detector import Detector
from sarcasm_edge.files import Row
from sarcasm_edge.files.columns import find_column, listing
from sarcasm_edge.files.formulas import guard
from sarcasm_edge.files.table import naming
from sarcasm_edge.review import review
from sarcasm_edge.serve import serve
from sarcasm_edge.summary import Summary
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.memory.memory import Memory

_FORMATS = ("table", "jsonl", "csv", "json", "tsv", "xlsx", "html")
_UNWRITTEN = ".xml .yaml .yml .toml .sql .db .pkl .avro .arrow .orc .ppt .jpg .svg .tar .bz2 .xz .7z".split()
_source = click.option("--input", "source", metavar="FILE", help="A file of texts, or - for standard input.")
_as_json = click.option("--format", "style", type=click.Choice(["table", "json", "jsonl"]), default="table")
_CLASSIFY_EXAMPLES = (
    'sarcasm classify "Oh good, it deleted my settings again."',
    "sarcasm classify --input tickets.xlsx --output results.xlsx --sentiment",
    "sarcasm classify --input tickets.csv --output report.html --group-by team",
)
_EXPLAIN_EXAMPLE = 'sarcasm explain "Thanks for the three-hour wait."'
_LEARN_EXAMPLES = (
    'sarcasm learn "Great, that fixed it." --sincere --memory corrections.db',
    "sarcasm learn --input sheet.xlsx --memory corrections.db",
)


@click.group(
    cls=commands.Program,
    commands=[review, serve],
    epilog=commands.examples(*_CLASSIFY_EXAMPLES, _EXPLAIN_EXAMPLE),
)
@commands.version
def main() -> None:
    """Detect sarcasm, offline."""


@main.command(epilog=commands.examples(*_CLASSIFY_EXAMPLES, strategies=True))
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@_source
@commands.column
@commands.encoding
@click.option("--output", type=commands.PATH, help="Write to this file; its suffix picks the format.")
@click.option(
    "--format",
    "style",
    type=click.Choice(_FORMATS),
    help="[default: table, or the output's suffix]",
)
@click.option(
    "--no-formula-guard", is_flag=True, help="Put no ' before a CSV cell that starts with = + - or @."
)
@click.option(
    "--sentiment", is_flag=True, help="Add what the words say and what the writer means, from -1 to 1."
)
@click.option("--group-by", metavar="NAME", help="Compare the rates of sarcasm between this column's values.")
@commands.context
@click.option(
    "--context-column", metavar="NAME", help="The column that holds the message that each text answers."
)
@commands.detector
def classify(
    texts: tuple[str, ...],
    source: str | None,
    column: str | None,
    encoding: str | None,
    output: Path | None,
    style: str | None,
    no_formula_guard: bool,
    sentiment: bool,
    group_by: str | None,
    turns: tuple[str, ...],
    context_column: str | None,
    **settings: Any,
) -> None:
    """Classify arguments, a file, or standard input."""
    if texts and (source or column):
        raise click.UsageError("give texts, or --input and --column, not both")
    if not (texts or source) and terminal.is_terminal(sys.stdin):
        raise click.UsageError("give a text, --input FILE, or pipe texts in")
    if texts and group_by:
        raise click.UsageError("--group-by needs a table with that column: pass --input FILE")
    if context_column and turns:
        raise click.UsageError("give --context or --context-column, not both")
    if context_column and texts:
        raise click.UsageError("--context-column needs a table with that column: pass --input FILE")
    if output:
        style = _style_for(output, style)
    if name := next(filter(os.path.isfile, texts), None):
        terminal.note(f"Classifying the name {name!r} as a text. To read that file, use --input {name}")
    inputs = [path for path in (source, settings["memory"], settings["lexicon"]) if path and path != "-"]
    with ExitStack() as stack:
        rows: Iterable[Row] = [Row(text, None, number) for number, text in enumerate(texts, 1)]
        columns: list[str] = []
        if not texts:
            rows = table = stack.enter_context(
                files.open_rows(source or "-", column=column, encoding=encoding)
            )
            columns = table.columns
            group_by = group_by and _named_column(table, group_by, "--group-by")
            context_column = context_column and _context_column(table, context_column)
            if output or (source not in (None, "-") and not terminal.is_terminal(sys.stdout)):
                rows = progress.shown(table, "Classifying", lambda _: table.progress())
        detector = commands.open_detector(settings)
        if turns or context_column:
            rows = judged.in_context(detector, rows, turns, context_column)
        summary, added = Summary(detector.threshold, group_by), judged.SENTIMENT_COLUMNS if sentiment else ()
        results = summary.counting(
            judged.with_sentiment(detector, rows)
            if sentiment
            else judged.classified(detector, rows, one_by_one=not texts and source in (None, "-"))
        )
        if style == "html":
            name = "the command line" if texts else os.path.basename(table.name)
            _write_text(
                _report(results, summary, detector, name, settings["strategy"]), output, inputs, style
            )
        elif style in (None, "table"):
            _write_text(_lines(results, added), output, inputs, style)
        else:
            writer = stack.enter_context(
                files.open_results(
                    output, style, columns, protect=inputs, guard=not no_formula_guard, added=added
                )
            )
            for row, verdict, more in results:
                writer.write(row, verdict.to_dict() | more)
    if group_by and style != "html":
        click.echo(summary.table(), err=True)
    if output:
        terminal.note(f"Wrote {output}: {summary.line()}.")


def _named_column(table: files.Table, name: str, flag: str) -> str:
    with naming(table.name):
        if not table.columns:
            raise InputError(f"has no columns. {flag} needs a .csv, .tsv, .xlsx or JSON file.")
        return find_column(table.columns, name, flag)


def _context_column(table: files.Table, name: str) -> str:
    name = _named_column(table, name, "--context-column")
    if {f"column {listing([name])}", f"key {name!r}"} & set(table.choices):
        raise InputError(
            f"{table.name}: {name!r} cannot be both the text and its context. Name the text with --column."
        )
    return name


def _style_for(output: Path, style: str | None) -> str | None:
    # Other suffixes, such as .txt or .log, get the table or whatever --format asks for.
    if files.is_foreign(output) or (not style and output.suffix.lower() in _UNWRITTEN):
        raise click.UsageError(
            f"cannot write {output.suffix} files; use .csv, .tsv, .xlsx, .json, .jsonl, .html or .txt"
        )
    return style or ("html" if output.suffix.lower() in (".html", ".htm") else files.format_for(output))


def _lines(results: Iterator[judged.Judged], added: Iterable[str]) -> Iterator[str]:
    yield terminal.header(added)
    yield from (terminal.row(row.text, verdict, more.values()) for row, verdict, more in results)


def _report(
    results: Iterator[judged.Judged], summary: Summary, detector: Detector, source: str, strategy: str
) -> Iterator[str]:
    from sarcasm_edge import report

    about = report.About(source, detector.model_version, strategy)
    yield report.render(results, summary, about, lambda row: detector.explain(row.text, context=row.context))


def _write_text(lines: Iterator[str], output: Path | None, inputs: list[Any], style: str | None) -> None:
    if output:
        with (
            files.atomic_path(output, protect=inputs) as path,
            open(path, "w", encoding="utf-8") as file,
        ):
            file.writelines(f"{click.unstyle(line)}\n" for line in lines)
    elif style == "html":
        page = next(lines)
        click.echo(
            "\n".join(map(terminal.escaped, page.split("\n")))
            if terminal.is_terminal(sys.stdout)
            else page.encode()
        )
    else:
        for line in lines:
            terminal.echo(line)


@main.command(epilog=commands.examples(_EXPLAIN_EXAMPLE, strategies=True))
@click.argument("text")
@_as_json
@commands.context
@commands.detector
def explain(text: str, style: str, turns: tuple[str, ...], **settings: Any) -> None:
    """Show a verdict with its route, cues and tags."""
    detector = commands.open_detector(settings)
    verdict = detector.explain(text, context=turns)
    if style == "table":
        terminal.echo("\n".join(terminal.explanation(text, verdict, detector.threshold)))
    else:
        click.echo(json.dumps({**verdict.to_dict(), "text": text}))


@main.command(
    epilog=commands.examples('sarcasm compare "Lovely, more rain." "Lovely, more sun."', strategies=True)
)
@click.argument("first")
@click.argument("second")
@_as_json
@commands.detector
def compare(first: str, second: str, style: str, **settings: Any) -> None:
    """Say which of two texts is the more sarcastic."""
    result = commands.open_detector(settings).compare(first, second)
    if style != "table":
        click.echo(json.dumps(result.to_dict()))
        return
    answer = {
        0: "The first is more sarcastic.",
        1: "The second is more sarcastic.",
        None: "Cannot say.",
    }
    rows = terminal.row(first, result.first), terminal.row(second, result.second)
    terminal.echo("\n".join([terminal.header(), *rows, "", answer[result.choice]]))


def _check_correction(text: str | None, source: str | None, settings: dict[str, Any]) -> None:
    if (text is None) == (source is None):
        raise click.UsageError("give either a text or --input FILE")
    if not settings["memory"]:
        raise click.UsageError("name the file of corrections with --memory PATH")


@main.command(epilog=commands.examples(*_LEARN_EXAMPLES, strategies=True))
@click.argument("text", required=False)
@click.option("--sarcastic/--sincere", default=None, help="The text's true label.")
@_source
@commands.column
@commands.encoding
@commands.label_column
@commands.detector
def learn(
    text: str | None,
    sarcastic: bool | None,
    source: str | None,
    column: str | None,
    encoding: str | None,
    label_column: str | None,
    **settings: Any,
) -> None:
    """Remember the true label of a text, or of every row in a labelled file."""
    _check_correction(text, source, settings)
    if (text is None) != (sarcastic is None):
        raise click.UsageError("a text takes --sarcastic or --sincere; a file has its own labels")
    corrections = [(text or "", bool(sarcastic))]
    if source:
        corrections = files.read_labelled(source, column=column, label_column=label_column, encoding=encoding)
    with Detector(**settings) as detector:
        detector.learn_many(corrections)
    click.echo(f"Learned {len(corrections):,}.", err=True)


@main.command(
    epilog=commands.examples(
        'sarcasm forget "Great, that fixed it." --memory corrections.db', strategies=True
    )
)
@click.argument("text", required=False)
@_source
@commands.column
@commands.encoding
@commands.detector
def forget(
    text: str | None, source: str | None, column: str | None, encoding: str | None, **settings: Any
) -> None:
    """Erase a learned text, or every text in a file."""
    _check_correction(text, source, settings)
    if not settings["memory"].exists():
        raise click.ClickException(f"there is no memory file {terminal.escaped(str(settings['memory']))}")
    texts = files.read_texts(source, column=column, encoding=encoding) if source else [text or ""]
    # A text may have been learned with the formula guard still on it.
    guarded = [guard(each) for each in texts if source and guard(each) != each]
    with closing(Memory(settings["memory"])) as memory:
        erased = min(memory.forget(texts + guarded), len(texts))
    click.echo(f"Forgot {erased:,} of {len(texts):,}.", err=True)


@main.command()
@commands.bundle
@commands.device
@_as_json
def doctor(bundle: Path | None, device: str, style: str) -> None:
    """Check the install: versions, provider, index and the bundle's checksums."""
    from sarcasm_edge.doctor import examine

    report = examine(bundle, device)
    if style != "table":
        click.echo(json.dumps(report))
    for section, entries in report.items() if style == "table" else ():
        if section != "problems":
            click.echo(section.capitalize())
            for name, value in entries.items():
                click.echo(terminal.escaped(f"  {name:<26} {value}"))
    if report["problems"]:
        raise click.ClickException(terminal.escaped("; ".join(report["problems"])))
    click.echo("No problems found.", err=True)
