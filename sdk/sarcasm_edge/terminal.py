"""Verdicts as a person reads them in a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

import click

from sarcasm_edge import highlights
from sarcasm_runtime.verdict import Stage, Verdict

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
_SKIPPED_SHOWN = 60  # characters of each span


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and not stream.closed and stream.isatty())


def echo(line: str) -> None:
    click.echo(line, color=is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"))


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


def header(added: Iterable[str] = ()) -> str:
    return f"{'LABEL':<10} {'SCORE':<6} {'STAGE':<10} {''.join(f'{name.upper():<10}' for name in added)}TEXT"


def row(text: str, verdict: Verdict, added: Iterable[Any] = ()) -> str:
    label = click.style(f"{verdict.label:<10}", _LABEL_COLOURS[verdict.label])
    more = "".join(
        f"{value:<+10.2f}" if isinstance(value, float) else f"{cell(value):<10}" for value in added
    )
    reason = f"({verdict.reason}) " if verdict.reason else ""
    return f"{label} {verdict.score:<6.2f} {verdict.stage:<10} {more}{reason}{escaped(text)}".rstrip()


def explanation(text: str, verdict: Verdict, threshold: float) -> Iterator[str]:
    yield "".join(
        click.style(
            escaped(piece.text),
            _TAG_COLOURS.get(piece.tag),
            bold=piece.cue or None,
            underline=piece.cue or None,
            dim=piece.skipped or None,
        )
        for piece in highlights.pieces(text, verdict, verdict.is_sarcastic)
    )
    yield ""
    label = click.style(verdict.label, _LABEL_COLOURS[verdict.label], bold=True)
    if verdict.reason:
        yield f"Verdict   {label} ({verdict.reason}). {highlights.why(verdict)}".rstrip()
    else:
        yield f"Verdict   {label}"
    if verdict.stage is not Stage.NONE:
        places = 2 if abs(verdict.score - threshold) >= 0.01 else 4
        yield f"Score     {verdict.score:.{places}f}; the threshold for sarcastic is {threshold:.{places}f}"
    yield from _section("Route", [escaped(highlights.step(signal)) for signal in verdict.signals])
    if reasoning := highlights.reasoning(verdict):
        yield f"Reasoning {escaped(reasoning)}"
    yield from _section("Sentence", [escaped(e.text) for e in verdict.evidence if e.kind == "sentence"])
    if cues := highlights.cues(verdict):
        lines = [
            f"{c.weight:+.2f}  {escaped(c.text)}  ({highlights.cue_name(c)})" for c in cues[:_CUES_SHOWN]
        ]
        if rest := cues[_CUES_SHOWN:]:
            lines.append(f"{sum(cue.weight for cue in rest):+.2f}  from {len(rest)} more")
        yield from _section("Cues", ["+ speaks for sarcasm, - against", *lines])
    tags: dict[str, list[str]] = {}
    for tag in highlights.tags(verdict):
        name = click.style(escaped(highlights.TAG_NAMES.get(tag.kind, tag.kind)), _TAG_COLOURS.get(tag.kind))
        tags.setdefault(name, []).append(escaped(tag.text))
    yield from _section("Tags", [f"{name}: {', '.join(texts)}" for name, texts in tags.items()])
    skipped = highlights.skipped(verdict)
    yield from _section("Skipped", [f"{highlights.SKIPPED_NAMES[s.kind]}: {_start(s.text)}" for s in skipped])


def _start(text: str) -> str:
    return escaped(text[:_SKIPPED_SHOWN]) + "..." * (len(text) > _SKIPPED_SHOWN)


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    return (f"{'' if number else title:<10}{line}" for number, line in enumerate(lines))
