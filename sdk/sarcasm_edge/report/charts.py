"""The report's two charts. They are plain markup, since the base install has no plotting library."""

from collections.abc import Iterator

from sarcasm_edge.page import escape
from sarcasm_edge.summary import BINS, Outcome, Rate, Summary

_LEFT, _WIDTH, _BASE, _HEIGHT = 16, 560, 180, 140


def css(kind: Outcome) -> str:
    return kind.replace(" ", "-")


def histogram(summary: Summary) -> str:
    line = _LEFT + _WIDTH * summary.threshold
    side = "end" if summary.threshold > 0.5 else "start"
    ticks = (f'<text x="{_LEFT + _WIDTH * n / 5:.0f}" y="{_BASE + 16}">{n / 5:g}</text>' for n in range(6))
    return (
        f'<svg id="histogram" viewBox="0 0 {2 * _LEFT + _WIDTH} {_BASE + 22}" role="img" '
        f'aria-label="Histogram of scores"><path class="threshold" d="M{line:.1f} 18V{_BASE}"/>'
        f'{"".join(_bars(summary))}<path class="axis" d="M{_LEFT} {_BASE}h{_WIDTH}"/>{"".join(ticks)}'
        f'<text x="{line:.1f}" y="12" style="text-anchor: {side}">'
        f"threshold {summary.threshold:.2f}</text></svg>"
    )


def _bars(summary: Summary) -> Iterator[str]:
    kinds = (Outcome.SINCERE, Outcome.NEAR_MISS, Outcome.FLAGGED)
    bins = [[summary.histogram[number, kind] for kind in kinds] for number in range(BINS)]
    tallest, step = max(map(sum, bins)), _WIDTH / BINS
    for number, counts in enumerate(bins):
        left, top = _LEFT + number * step, float(_BASE)
        for kind, count in zip(kinds, counts, strict=True):
            if count:
                top -= (height := max(_HEIGHT * count / tallest, 1.5))
                yield (
                    f'<rect class="{css(kind)}" x="{left + 1:.1f}" y="{top:.1f}" width="{step - 2:.1f}" '
                    f'height="{height:.1f}"><title>{count:,} {kind}</title></rect>'
                )
        if total := sum(counts):
            shown = f"{total / 1000:.0f}k" if total >= 10_000 else str(total)
            yield f'<text class="count" x="{left + step / 2:.1f}" y="{top - 4:.1f}">{shown}</text>'


def rates(summary: Summary) -> str:
    """A table with a bar in each row, so that the chart and its figures are read together."""
    ranked, pooled = summary.rates()
    groups = [*ranked, pooled] if pooled else ranked
    longest = max(rate.interval[1] for rate in (*groups, summary.overall) if rate.judged)
    lines = "".join(_rate(rate, summary.overall.share, longest) for rate in groups)
    return (
        f'<table id="rates"><tr><th>{escape(summary.group_by)}</th><th>Judged</th><th>Flagged</th>'
        f"<th>Rate</th><th>Range</th><th></th></tr>{lines}</table>"
    )


def _rate(rate: Rate, overall: float, longest: float) -> str:
    start = f'<tr><td class="text">{escape(rate.name)}</td><td>{rate.judged:,}</td><td>{rate.flagged:,}</td>'
    if not rate.judged:
        return f"{start}<td>-</td><td>-</td><td></td></tr>"
    low, high = rate.interval
    bar, left, right, mean = (f"{98 * value / longest:.1f}%" for value in (rate.share, low, high, overall))
    return (
        f"{start}<td>{rate.share:.1%}</td><td>{low:.1%} to {high:.1%}</td>"
        f'<td><svg aria-hidden="true"><rect class="bar" y="4" height="14" width="{bar}"/>'
        f'<line class="threshold" x1="{mean}" x2="{mean}" y2="22"/>'
        f'<line class="range" x1="{left}" x2="{right}" y1="11" y2="11"/></svg></td></tr>'
    )
