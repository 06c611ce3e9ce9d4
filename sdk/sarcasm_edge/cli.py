"""The `sarcasm` command."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import tee
from pathlib import Path
from typing import Any, TextIO

import click

from sarcasm_edge import commands, files, terminal
from sarcasm_edge.detector import Detector
from sarcasm_edge.files import Row
from sarcasm_edge.files.formulas import guard
from sarcasm_runtime.memory.memory import Memory
from sarcasm_runtime.verdict import Verdict

_FORMATS = ("table", "jsonl", "csv", "json", "tsv", "xlsx", "html")
_UNWRITTEN = ".xml .yaml .yml .toml .sql .db .pkl .avro .arrow .orc .ppt .jpg .svg .tar .bz2 .xz .7z".split()
_source = click.option("--input", "source", metavar="FILE", help="A file of texts, or - for standard input.")
_as_json = click.option("--format", "style", type=click.Choice(["table", "json", "jsonl"]), default="table")


@click.group(cls=commands.Program)
@commands.version
def main() -> None:
    """Detect sarcasm, offline."""


@main.command()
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
@commands.detector
def classify(
    texts: tuple[str, ...],
    source: str | None,
    column: str | None,
    encoding: str | None,
    output: Path | None,
    style: str | None,
    no_formula_guard: bool,
    **settings: Any,
) -> None:
    """Classify arguments, a file, or standard input."""
    if texts and (source or column):
        raise click.UsageError("give texts, or --input and --column, not both")
    if not (texts or source) and _is_terminal(sys.stdin):
        raise click.UsageError("give a text, --input FILE, or pipe texts in")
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
            if (
                _is_terminal(sys.stderr)
                and (output or not _is_terminal(sys.stdout))
                and source not in (None, "-")
            ):
                rows = _with_progress(table)
        detector = _detector(settings)
        results = _classified(detector, rows, one_by_one=not texts and source in (None, "-"))
        if style in (None, "table", "html"):
            _write_text(_lines(results, style, detector), output, inputs, style)
        else:
            writer = stack.enter_context(
                files.open_results(output, style, columns, protect=inputs, guard=not no_formula_guard)
            )
            for row, verdict in results:
                writer.write(row, verdict.to_dict())


def _is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and not stream.closed and stream.isatty())


def _style_for(output: Path, style: str | None) -> str | None:
    # Other suffixes, such as .txt or .log, get the table or whatever --format asks for.
    if files.is_foreign(output) or (not style and output.suffix.lower() in _UNWRITTEN):
        raise click.UsageError(
            f"cannot write {output.suffix} files; use .csv, .tsv, .xlsx, .json, .jsonl, .html or .txt"
        )
    return style or ("html" if output.suffix.lower() in (".html", ".htm") else files.format_for(output))


def _detector(settings: dict[str, Any]) -> Detector:
    """For commands that only read the memory, where a new one is most likely a mistyped name."""
    is_new = settings["memory"] and not os.path.exists(settings["memory"])
    detector = Detector(**settings)
    if is_new:
        terminal.note(f"Warning: {settings['memory']} did not exist, so a new, empty memory was made.")
    return detector


def _with_progress(table: files.Table) -> Iterator[Row]:
    with click.progressbar(length=1000, label="Classifying", file=sys.stderr) as bar:
        for row in table:
            yield row
            if step := int(1000 * (table.progress() or 0)) - bar.pos:
                bar.update(step)
        bar.update(1000 - bar.pos)


def _classified(detector: Detector, rows: Iterable[Row], one_by_one: bool) -> Iterator[tuple[Row, Verdict]]:
    if one_by_one:  # the writer may be waiting for each answer before it sends the next line
        return ((row, detector.classify(row.text)) for row in rows)
    ahead, behind = tee(rows)
    verdicts = detector.classify_many(row.text for row in ahead)
    return ((next(behind), verdict) for verdict in verdicts)


def _lines(results: Iterator[tuple[Row, Verdict]], style: str | None, detector: Detector) -> Iterator[str]:
    if style == "html":
        from sarcasm_edge import report

        yield report.render(results, detector.explain)
    else:
        yield terminal.HEADER
        yield from (terminal.row(row.text, verdict) for row, verdict in results)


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
            "\n".join(map(terminal.escaped, page.split("\n"))) if _is_terminal(sys.stdout) else page.encode()
        )
    else:
        for line in lines:
            terminal.echo(line)


@main.command()
@click.argument("text")
@_as_json
@commands.detector
def explain(text: str, style: str, **settings: Any) -> None:
    """Show a verdict with its route, cues and tags."""
    verdict = _detector(settings).explain(text)
    if style == "table":
        terminal.echo("\n".join(terminal.explanation(text, verdict)))
    else:
        click.echo(json.dumps({**verdict.to_dict(), "text": text}))


@main.command()
@click.argument("first")
@click.argument("second")
@_as_json
@commands.detector
def compare(first: str, second: str, style: str, **settings: Any) -> None:
    """Say which of two texts is the more sarcastic."""
    result = _detector(settings).compare(first, second)
    if style != "table":
        click.echo(json.dumps(result.to_dict()))
        return
    answer = {
        0: "The first is more sarcastic.",
        1: "The second is more sarcastic.",
        None: "Cannot say.",
    }
    rows = terminal.row(first, result.first), terminal.row(second, result.second)
    terminal.echo("\n".join([terminal.HEADER, *rows, "", answer[result.choice]]))


def _check_correction(text: str | None, source: str | None, settings: dict[str, Any]) -> None:
    if (text is None) == (source is None):
        raise click.UsageError("give either a text or --input FILE")
    if not settings["memory"]:
        raise click.UsageError("name the file of corrections with --memory PATH")


@main.command()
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


@main.command()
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
