"""Verdicts as a person reads them in a terminal."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

import click

from sarcasm_edge import highlights
from sarcasm_runtime.verdict import Verdict

# Control characters, and those that reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LABEL_COLOURS = {"sarcastic": "red", "sincere": "green", "unsure": "yellow"}
_TAG_COLOURS = {
    "OBJ": "blue",
    "POS": "green",
    "NEG": "red",
    "MOD": "yellow",
    "HNF": "magenta",
    "COL": "cyan",
}
_CUES_SHOWN = 8
HEADER = f"{'LABEL':<10} {'SCORE':<6} {'STAGE':<10} TEXT"


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def echo(line: str) -> None:
    click.echo(line, color=bool(sys.stdout and sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def note(line: str) -> None:
    click.echo(escaped(line), err=True)


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """Aligned columns, named by the rows' keys."""
    names = list(dict.fromkeys(name for each in rows for name in each))
    cells = [names, *([cell(each.get(name)) for name in names] for each in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.{3 if abs(value) < 10 else 1}f}"
    return "-" if value is None else escaped(str(value))


def row(text: str, verdict: Verdict) -> str:
    label = click.style(f"{verdict.label:<10}", _LABEL_COLOURS[verdict.label])
    reason = f"({verdict.reason}) " if verdict.reason else ""
    return f"{label} {verdict.score:<6.2f} {verdict.stage:<10} {reason}{escaped(text)}".rstrip()


def explanation(text: str, verdict: Verdict) -> Iterator[str]:
    yield "".join(
        click.style(
            escaped(piece.text),
            _TAG_COLOURS.get(piece.tag),
            bold=piece.cue or None,
            underline=piece.cue or None,
        )
        for piece in highlights.pieces(text, verdict)
    )
    yield ""
    label = click.style(verdict.label, _LABEL_COLOURS[verdict.label], bold=True)
    reason = f" ({verdict.reason})" if verdict.reason else ""
    yield f"Verdict   {label}{reason}, score {verdict.score:.2f}, stage {verdict.stage}"
    if verdict.signals:
        yield f"Route     {escaped(highlights.route(verdict))}"
    if reasoning := highlights.reasoning(verdict):
        yield f"Reasoning {escaped(reasoning)}"
    for item in verdict.evidence:
        if item.kind == "sentence":
            yield f"Sentence  {escaped(item.text)}"
    cues = highlights.cues(verdict)
    for number, cue in enumerate(cues[:_CUES_SHOWN]):
        yield f"{'' if number else 'Cues':<10}{cue.weight:+.2f}  {escaped(cue.text)}  ({cue.kind})"
    if rest := cues[_CUES_SHOWN:]:
        yield f"{'':<10}{sum(cue.weight for cue in rest):+.2f}  from {len(rest)} more"
    if tags := highlights.tags(verdict):
        shown = (f"{click.style(escaped(t.kind), _TAG_COLOURS.get(t.kind))} {escaped(t.text)}" for t in tags)
        yield f"Tags      {', '.join(shown)}"
