"""The one class that an app needs."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from itertools import repeat, zip_longest
from pathlib import Path
from typing import Any, Self

from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.errors import InputError, SarcasmError
from sarcasm_runtime.execution.devices import Device
from sarcasm_runtime.judging import explanation, sentiment
from sarcasm_runtime.judging.engine import BATCH_TEXTS, Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.judging.strategies import STRATEGIES
from sarcasm_runtime.verdict import Comparison, Sentiment, Verdict

PathLike = str | os.PathLike[str]
Context = str | Sequence[str] | None
SHIPPED_BUNDLE = Path(__file__).parent / "bundle"
_BATCH_CHARACTERS = 100_000
_ONE_EACH = "give one context for each text, with None where there is none"


def open_bundle(folder: PathLike | None) -> Bundle:
    return Bundle.open(Path(_named_bundle(folder) or SHIPPED_BUNDLE))


def _named_bundle(folder: PathLike | None) -> PathLike | None:
    return (os.environ.get("SARCASM_BUNDLE") or None) if folder is None else Path(folder)


class Detector:
    """Classifies texts. One detector may be shared between threads, and pickles as its settings.

    Args:
        bundle: A bundle's folder. By default `$SARCASM_BUNDLE`, or else the shipped one.
        strategy: "cascade", "quick", "symbolic", "neural", "structure", "witnesses" or "fusion".
        device: "cpu", "auto", "cuda" or "tensorrt"; "cuda:1" picks a GPU.
        threads: CPU threads for the encoder. By default the machine's cores, up to four.
        threshold: The least score that is labelled sarcastic. By default the bundle's.
        memory: The SQLite file for `learn` and `forget`. It is created if it does not exist.
        lexicon: A polarity lexicon for the "witnesses" strategy, in place of the bundle's.
        reasoner: A folder from `sarcasm-export reasoner`. "fusion" needs it, and "witnesses" asks it in
            place of abstaining.
        verbatim: Read markup, quoted replies, signatures and code as the author's own words.
    """

    def __init__(
        self,
        *,
        bundle: PathLike | None = None,
        strategy: str = "cascade",
        device: str = "cpu",
        threads: int | None = None,
        threshold: float | None = None,
        memory: PathLike | None = None,
        lexicon: PathLike | None = None,
        reasoner: PathLike | None = None,
        verbatim: bool = False,
    ) -> None:
        if strategy not in STRATEGIES:
            raise InputError(f"unknown strategy {strategy!r}; use {', '.join(STRATEGIES)}")
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise InputError(f"threads must be a whole number above 0, not {threads!r}")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold must lie between 0 and 1, not {threshold!r}")
        plan, concepts = STRATEGIES[strategy], None
        if lexicon is not None:
            from sarcasm_edge.lexicon import read_lexicon

            if "polarity" not in plan.needs:
                raise InputError(f"only the witnesses strategy uses a lexicon, and this is {strategy}")
            concepts = read_lexicon(Path(lexicon))
        if reasoner is not None and not plan.takes_reasoner:
            raise InputError(f"only fusion and witnesses use a reasoner, and this strategy is {strategy}")
        if not plan.is_neural() and Device.parse(device).kind not in ("cpu", "auto"):
            raise InputError(f"the {strategy} strategy runs on the CPU alone, not on {device}")
        bundle = _named_bundle(bundle)  # now, so that a pickled copy does not depend on its own environment
        given = {"bundle": bundle, "memory": memory, "lexicon": lexicon, "reasoner": reasoner}
        paths = {name: Path(os.path.abspath(path)) for name, path in given.items() if path is not None}
        self._settings: dict[str, Any] = {
            "strategy": strategy,
            "device": device,
            "threads": threads,
            "threshold": threshold,
            **({"verbatim": True} if verbatim else {}),
            **{name: str(path) for name, path in paths.items()},
        }
        parts = Parts(open_bundle(bundle), device, threads, concepts, paths.get("reasoner"))
        self._live: Engine | None = Engine(
            parts, strategy, threshold=threshold, memory=paths.get("memory"), verbatim=verbatim
        )

    @property
    def threshold(self) -> float:
        """The least score that is labelled sarcastic."""
        return self._engine.threshold

    @property
    def model_version(self) -> str:
        """The bundle's name, with a digest of its files and constants."""
        return self._engine.parts.bundle.model_version

    def classify(self, text: str, *, context: Context = None) -> Verdict:
        """The verdict for one text. Any string gets one; anything else raises `TypeError`.

        `context` is the message that the text answers, or the earlier turns, oldest first.
        """
        return self._engine.classify([_string(text)], [_turns(context)])[0]

    def classify_many(
        self, texts: Iterable[str], *, contexts: Iterable[Context] | None = None
    ) -> Iterator[Verdict]:
        """The same verdicts as `classify` gives, in order. Reads `texts` a batch at a time.

        `contexts` has one item for each text, which is None for a text that answers nothing.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("classify_many takes an iterable of strings; for one text, use classify")
        for table in (texts, contexts):
            if hasattr(type(table), "columns"):  # iterating over it would give the columns' names
                raise TypeError(
                    f'classify_many takes a column, not a whole {type(table).__name__}: use frame["text"]'
                )
        if isinstance(contexts, str | bytes):
            raise TypeError("contexts takes one context for each text, not a single string")
        if isinstance(texts, Sized) and isinstance(contexts, Sized) and len(texts) != len(contexts):
            raise InputError(f"{len(texts)} texts and {len(contexts)} contexts; {_ONE_EACH}")
        pairs = zip(texts, repeat(None)) if contexts is None else _paired(texts, contexts)
        # A verdict that may take seconds should not wait for the rest of a batch.
        batches = _batches(pairs, 1 if "reasoner" in self._settings else BATCH_TEXTS)
        return (verdict for batch in batches for verdict in self._engine.classify(*batch))

    def explain(self, text: str, *, context: Context = None) -> Verdict:
        """The verdict that `classify` gives, with its evidence filled in."""
        return explanation.explain(self._engine, _string(text), _turns(context))

    def sentiment(self, text: str, *, context: Context = None) -> Sentiment:
        """What the words say and what the writer means, with the verdict that `classify` gives."""
        return sentiment.read(self._engine, [_string(text)], [_turns(context)])[0]

    def compare(self, first: str, second: str) -> Comparison:
        """Which text is the more sarcastic. Swapping them swaps the answer."""
        one, two = self.classify(first), self.classify(second)
        return Comparison(self._engine.strategy.choose(one, two), one, two)

    def learn(self, text: str, sarcastic: bool = True) -> None:
        """Remember a text's true label. It is on disk, with the text, when this returns."""
        self.learn_many([(text, sarcastic)])

    def learn_many(self, pairs: Iterable[tuple[str, bool]]) -> None:
        """Remember the labels of (text, sarcastic) pairs: all of them, or after an error, none."""
        self._engine.learn([(_string(text), _label(sarcastic)) for text, sarcastic in pairs])

    def forget(self, text: str) -> bool:
        """Erase a learned text. Returns whether it was known."""
        return bool(self._engine.memory.forget([_string(text)]))

    def warmup(self) -> None:
        """Load everything now, so that no later `classify` pays for it."""
        self._engine.warmup()

    def close(self) -> None:
        """Give the memory and threads back. Closing twice is harmless."""
        if not self._live:
            return
        self._live.close()
        self._live.parts.close()
        self._live = None
        gc.collect()
        if sys.platform == "linux":
            import ctypes

            # glibc keeps freed pages for itself unless asked.
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        return partial(type(self), **self._settings), ()

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self._settings.items() if value is not None)
        return f"Detector({', '.join(given)})"

    @property
    def _engine(self) -> Engine:
        if not (engine := self._live):
            raise SarcasmError("this detector is closed")
        return engine


def _string(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    return text


def _turns(context: object) -> Sequence[str]:
    """A context as the engine takes it: its turns, oldest first, without the blank ones."""
    if context is None:
        return ()
    if isinstance(context, str):
        context = (context,)
    if isinstance(context, bytes) or not isinstance(context, Sequence):
        raise TypeError(f"a context must be a str, a list of them or None, not {type(context).__name__}")
    for turn in context:
        if not isinstance(turn, str):
            raise TypeError(f"a turn of a context must be a str, not {type(turn).__name__}")
    return [turn for turn in context if turn and not turn.isspace()]


def _label(sarcastic: object) -> bool:
    if sarcastic not in (True, False):
        raise TypeError(f"sarcastic must be True or False, not {sarcastic!r}")
    return bool(sarcastic)


def _is_nan(value: object) -> bool:
    return type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)


def _paired(texts: Iterable[str], contexts: Iterable[Context]) -> Iterator[tuple[object, object]]:
    missing = object()
    for count, (text, context) in enumerate(zip_longest(texts, contexts, fillvalue=missing)):
        if text is missing or context is missing:
            ended, rest = ("texts", "contexts") if text is missing else ("contexts", "texts")
            raise InputError(f"the {ended} ended after {count}, before the {rest}; {_ONE_EACH}")
        yield text, context


def _batches(
    pairs: Iterator[tuple[object, object]], most: int
) -> Iterator[tuple[list[str], list[Sequence[str]]]]:
    """Texts and their contexts, in batches that start small, so that the first verdicts come soon."""
    texts: list[str] = []
    contexts: list[Sequence[str]] = []
    size, characters = 1, 0
    try:
        for position, (item, context) in enumerate(pairs):
            try:
                text, turns = _string(item), _turns(context)
            except TypeError as error:
                advice = '; for missing values, use .fillna("")'
                is_missing = item is None or any(map(_is_nan, (item, context)))
                raise TypeError(f"at position {position}: {error}{advice * is_missing}") from None
            texts.append(text)
            contexts.append(turns)
            characters += len(text) + sum(map(len, turns))
            if len(texts) == size or characters >= _BATCH_CHARACTERS:
                yield texts, contexts
                texts, contexts, size, characters = [], [], min(2 * size, most), 0
    except Exception:
        yield texts, contexts  # the texts before a failure still get their verdicts
        raise
    yield texts, contexts
