"""A page of highlighted texts, most sarcastic first."""

from collections import Counter
from collections.abc import Callable, Iterable

from sarcasm_edge import highlights
from sarcasm_edge.files import Row
from sarcasm_edge.page import escape, page
from sarcasm_runtime.verdict import Verdict

EXPLAINED = 300  # explaining a text costs some twenty verdicts
_TAGS = {
    "OBJ": ("target", "#d3e4ff"),
    "POS": ("positive", "#c9efcf"),
    "NEG": ("negative", "#ffd2d0"),
    "MOD": ("modifier", "#fdf0b4"),
    "HNF": ("polite", "#ead7fb"),
    "COL": ("colloquial", "#c8f0f0"),
}
_STYLE = "".join(f".{tag} {{ background: {colour} }}\n" for tag, (_, colour) in _TAGS.items()) + (
    ".cue { font-weight: 650; text-decoration: underline }\n"
    ".sarcastic { color: #b3261e; font-weight: 650 }\n.unsure { color: #7a5c00 }\n"
)


def render(results: Iterable[tuple[Row, Verdict]], explain: Callable[[str], Verdict]) -> str:
    ranked = sorted(
        results, key=lambda pair: (not pair[1].is_sarcastic, bool(pair[1].reason), -pair[1].score)
    )
    counts = Counter(verdict.label for _, verdict in ranked)
    summary = ", ".join(f"{count:,} {label}" for label, count in counts.items()) or "No texts"
    limit = f" The first {EXPLAINED} are highlighted." if len(ranked) > EXPLAINED else ""
    legend = " ".join(f'<span class="{tag}">{name}</span>' for tag, (name, _) in _TAGS.items())
    lines = (
        _line(row, explain(row.text) if number < EXPLAINED else verdict)
        for number, (row, verdict) in enumerate(ranked)
    )
    body = (
        f'<p>{summary}.{limit}</p>\n<p>{legend} <span class="cue">heaviest cues</span></p>\n'
        f"<table><tr><th>Row</th><th>Verdict</th><th>Score</th><th>Text</th></tr>\n{''.join(lines)}</table>"
    )
    return page("Sarcasm report", body, _STYLE)


def _line(row: Row, verdict: Verdict) -> str:
    text = ""
    for piece in highlights.pieces(row.text, verdict):
        classes = f"{piece.tag if piece.tag in _TAGS else ''} {'cue' if piece.cue else ''}".strip()
        text += f'<span class="{classes}">{escape(piece.text)}</span>' if classes else escape(piece.text)
    cues = ", ".join(f"{cue.text} {cue.weight:+.1f}" for cue in highlights.cues(verdict)[:4])
    note = " · ".join(filter(None, [verdict.reason or verdict.stage, cues, highlights.reasoning(verdict)]))
    return (
        f'<tr><td>{row.number}</td><td class="{verdict.label}">{verdict.label}</td>'
        f"<td>{verdict.score:.2f}</td>"
        f'<td><div class="text">{text}</div><small>{escape(note)}</small></td></tr>\n'
    )
