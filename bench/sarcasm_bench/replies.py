"""Measure how well a text is found inside a real message, and how well it is read after an earlier turn."""

import html
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sarcasm_bench import statistics
from sarcasm_bench.accuracy import flags_of, labels_of
from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example, Split
from sarcasm_runtime.judging.engine import Engine

Rows = Iterator[dict[str, Any]]
_MOST_TEXTS = 600
_MOST_REPLIES = 2_000
_MOST_TIMED = 300
_REPLIES = ("figlang-reddit-replies", "figlang-twitter-replies", "sarc-replies")


def _marked(text: str, opening: str, closing: str) -> str:
    """With its middle word between two marks."""
    words = text.split(" ")
    words[len(words) // 2] = f"{opening}{words[len(words) // 2]}{closing}"
    return " ".join(words)


def _quoted(text: str) -> str:
    return textwrap.fill(text, 60, initial_indent="> ", subsequent_indent="> ")


# Each takes the author's text and somebody else's, which is of the other class.
_FRAMES: dict[str, Callable[[str, str], str]] = {
    "HTML": lambda text, _: (
        "<html><head><style>p { margin: 0 }</style></head><body>\r\n"
        f'<p class="MsoNormal"><span lang="EN-GB">{_marked(html.escape(text), "<b>", "</b>")}<o:p></o:p>'
        "</span></p>\r\n</body></html>"
    ),
    "Markdown emphasis": lambda text, _: f"- {_marked(text, '**', '**')}",
    "Markdown link": lambda text, _: _marked(text, "[", "](https://example.com/help/1)"),
    "mention": lambda text, _: f"<@U024BE7LH> {text}",
    "quoted reply": lambda text, other: f"{text}\n\nOn 3 May 2024 at 09:12, Sam wrote:\n{_quoted(other)}",
    "HTML quote": lambda text, other: (
        f"<div>{html.escape(text)}</div><blockquote>{html.escape(other)}</blockquote>"
    ),
    "Outlook history": lambda text, other: (
        f"{text}\r\n\r\nFrom: Sam Reed\r\nSent: 3 May 2024 09:12\r\nTo: Help\r\nSubject: Order\r\n\r\n{other}"
    ),
    "signature": lambda text, other: f'{text}\n\n-- \nJordan Lee\nNorth Office\n"{other}"',
    "sign-off": lambda text, _: f"{text}\n\nKind regards,\nJordan Lee\nTel. 555 0142\n\nSent from my iPhone",
    "hard wraps": lambda text, _: textwrap.fill(text, 40),
}


def markup(engine: Engine, library: Library, split: Split) -> Rows:
    """The share of each class whose verdict is the same inside a message as alone.

    Where the bundle reads context, a quote is the text's context, and may rightly change its verdict.
    """
    examples = library.load("written", split)[:_MOST_TEXTS]
    labels, texts = labels_of(examples), [item.text for item in examples]
    pools = [[item.text for item in examples if item.label != label] for label in (0, 1)]
    others = [pools[label][-1 - n % len(pools[label])] for n, label in enumerate(labels.astype(int))]
    alone = flags_of(engine, texts)
    for name, frame in _FRAMES.items():
        same = flags_of(engine, list(map(frame, texts, others))) == alone
        yield {
            "inside": name,
            "sarcastic unchanged": same[labels].mean(),
            "sincere unchanged": same[~labels].mean(),
        }


def context(engine: Engine, library: Library, split: Split) -> Rows:
    """What an earlier turn gains, what harm it does, and what it costs."""
    engine.require_context()

    def row(measure: str, count: int, alone: float, after: float) -> dict[str, Any]:
        return {"measure": measure, "count": count, "alone": alone, "with context": after}

    turns = library.load("written-turns", split)
    groups = np.array([item.group for item in turns])
    pairs = [groups == group for group in dict.fromkeys(groups)]
    rights = [flags == labels_of(turns) for _, flags in _both_ways(engine, turns)]
    both = [float(np.mean([right[pair].all() for pair in pairs])) for right in rights]
    yield row("written-turns, both right", len(pairs), *both)

    for name in _REPLIES:
        labelled = [item for item in library.load(name, split) if item.label is not None and item.context]
        replies = _spread(labelled, _MOST_REPLIES)
        found = (statistics.figures(labels_of(replies), *run) for run in _both_ways(engine, replies))
        yield row(f"{name}, AUROC", len(replies), *(figures["auroc"] for figures in found))

    parents = [item.text for item in library.load("written", split) if item.label]
    sincere = _spread(
        [item for item in library.load("written-sincere", split) if not item.label], _MOST_TEXTS
    )
    plain = [Example(x.text, 0, split, context=parents[n % len(parents)]) for n, x in enumerate(sincere)]
    flagged = (float(flags.mean()) for _, flags in _both_ways(engine, plain))
    yield row("plain replies to sarcasm, flagged", len(plain), *flagged)

    for name, examples in (("written-turns", turns), ("plain replies", plain)):
        timed = examples[:_MOST_TIMED]
        yield row(f"{name}, mean ms", len(timed), *_milliseconds(engine, timed))


def _spread(examples: Sequence[Example], most: int) -> list[Example]:
    """Taken evenly, since a corpus may list one class first."""
    return [examples[n] for n in np.linspace(0, len(examples) - 1, min(most, len(examples))).astype(int)]


def _both_ways(engine: Engine, examples: Sequence[Example]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Scores and flags without the earlier turns, and then with them."""
    for contexts in ([], [item.context for item in examples]):
        verdicts = engine.classify([item.text for item in examples], contexts)
        yield np.array([v.score for v in verdicts]), np.array([v.is_sarcastic for v in verdicts])


def _milliseconds(engine: Engine, examples: Sequence[Example]) -> list[float]:
    """The two ways take turns, so that a busy moment slows both."""
    engine.warmup()
    totals = [0.0, 0.0]
    for item in examples:
        for way, turn in enumerate(("", item.context)):
            start = time.perf_counter()
            engine.classify([item.text], [turn])
            totals[way] += time.perf_counter() - start
    return [1000 * total / len(examples) for total in totals]
