"""The report's sections, in order."""

from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from typing import NamedTuple

from sarcasm_edge import highlights
from sarcasm_edge.files import Row
from sarcasm_edge.judged import Judged
from sarcasm_edge.page import escape, page
from sarcasm_edge.report import charts
from sarcasm_edge.report.listing import EXPLAINED, SHOWN_TAGS, Listing
from sarcasm_edge.summary import Outcome, Summary
from sarcasm_runtime.verdict import Verdict

_CARDS = {
    Outcome.FLAGGED: ("Flagged as sarcastic", "Over the threshold"),
    Outcome.NEAR_MISS: ("Near misses", "Only just sincere"),
    Outcome.SINCERE: ("Other sincere texts", "Lower scores still"),
    Outcome.UNSURE: ("Not judged", "Empty or in another language, say"),
}
_WITHOUT_SCRIPTS = 50  # flagged texts that a preview still shows


class About(NamedTuple):
    source: str
    model: str
    strategy: str


def render(
    results: Iterable[Judged], summary: Summary, about: About, explain: Callable[[Row], Verdict]
) -> str:
    """`summary` must count the results as they pass."""
    listing = Listing(summary, results)
    sections = [
        f'<p class="about">Source: <b>{escape(about.source)}</b>. Model: {escape(about.model)}, '
        f"{escape(about.strategy)} strategy. Threshold: {summary.threshold:.2f}.</p>",
        *_figures(summary),
        _texts(summary, listing),
        f'<script type="application/json" id="data">{listing.to_json(explain)}</script>',
    ]
    style, script = (
        files(__package__).joinpath(f"report.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return page("Sarcasm report", "\n".join(sections), style, script)


def _figures(summary: Summary) -> Iterator[str]:
    total, overall = summary.counts.total(), summary.overall
    if not overall.judged:
        yield f'<p class="lead">No text was judged, of the {total:,} that were read.</p>'
        return
    yield (
        f'<p class="lead"><b>{overall.flagged:,} of the {overall.judged:,} texts judged '
        f"({overall.share:.1%}) look sarcastic.</b> The model misses some sarcasm and flags some sincere "
        "texts, so read a text before you act on it.</p>"
    )
    cards = (_card(kind, summary) for kind in _CARDS)
    yield f'<div class="cards">{"".join(cards)}</div>'
    yield (
        '<div class="charts"><section><h2>Scores</h2><p><small>Each text scores from 0, sincere, to 1, '
        f"sarcastic. A bar counts the texts in its range.</small></p>{charts.histogram(summary)}</section>"
    )
    if summary.group_by:
        yield (
            f"<section><h2>Flagged, by {escape(summary.group_by)}</h2><p><small>A line is the range that "
            "chance allows (95%). The dashes mark the overall rate.</small></p>"
            f"{charts.rates(summary)}</section>"
        )
    yield "</div>"


def _card(kind: Outcome, summary: Summary) -> str:
    (title, meaning), count = _CARDS[kind], summary.counts[kind]
    whole, of = (
        (summary.counts.total(), "all")
        if kind is Outcome.UNSURE
        else (summary.overall.judged, "those judged")
    )
    return (
        f'<div class="card {charts.css(kind)}">{title}<b>{count:,}</b>'
        f"<small>{count / whole:.1%} of {of}. {meaning}.</small></div>"
    )


def _texts(summary: Summary, listing: Listing) -> str:
    tags = " ".join(f'<span class="{tag}">{highlights.TAG_NAMES[tag]}</span>' for tag in SHOWN_TAGS)
    notes = ""
    if summary.counts[Outcome.FLAGGED] + summary.counts[Outcome.NEAR_MISS] > EXPLAINED:
        notes += f" The {EXPLAINED} highest scores are explained."
    if listing.left_out:
        notes += f" To keep this page light, {listing.left_out:,} other texts are counted but not listed."
    preview = "".join(f'<li class="text">{escape(text)}</li>' for text in listing.flagged(_WITHOUT_SCRIPTS))
    return f"""<h2>Texts</h2>
<noscript><p>Open this file in a browser, with scripts allowed, to search all of its texts.
These flagged ones score highest:</p><ol>{preview}</ol></noscript>
<section id="texts" hidden>
<div class="controls">
<input id="search" type="search" placeholder="Search every column" aria-label="Search every column">
<label>Show <select id="show"></select></label>
<label hidden>{escape(summary.group_by or "")} <select id="group"></select></label>
<span class="pages"><span id="count" role="status"></span>
<button id="previous">Previous</button> <button id="next">Next</button></span>
</div>
<p class="legend"><small>Key: <span class="cue">words that raised the score most</span> {tags}
<span class="skipped">not read: a quotation, signature or code</span>.
Click a heading to sort.{notes}</small></p>
<div class="scroll"><table><thead></thead><tbody></tbody></table></div>
</section>"""
