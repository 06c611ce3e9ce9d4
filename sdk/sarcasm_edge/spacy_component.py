"""The spaCy component `sarcasm`. spaCy finds it through an entry point, and nothing else imports it."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from sarcasm_edge.detector import Detector
from sarcasm_edge.highlights import SKIPPED_NAMES
from sarcasm_runtime.verdict import Evidence, Label, Reason, Signal, Stage, Verdict

_KEY = "sarcasm"


class Component:
    def __init__(self, detector: Detector, spans: bool) -> None:
        self.detector = detector
        self._spans = spans

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.detector.classify(doc.text))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            yield from map(self._annotate, batch, self.detector.classify_many(doc.text for doc in batch))

    def _annotate(self, doc: Doc, verdict: Verdict) -> Doc:
        if self._spans and verdict.is_sarcastic:
            verdict = self.detector.explain(doc.text)
        # Plain values, because spaCy sends a document to other processes and to disk as msgpack.
        doc.user_data[_KEY] = verdict.to_dict()
        doc.spans[_KEY] = list(_spans(doc, verdict))
        return doc


def _spans(doc: Doc, verdict: Verdict) -> Iterator[Span]:
    """Skipped text, and a cue that speaks against sarcasm, are evidence but not spans of sarcasm."""
    for item in verdict.evidence:
        span = doc.char_span(item.start, item.end, item.kind, alignment_mode="expand")
        if span and item.weight >= 0 and item.kind not in SKIPPED_NAMES:
            yield span


def _verdict(doc: Doc) -> Verdict | None:
    if not (stored := doc.user_data.get(_KEY)):
        return None
    return Verdict(
        Label(stored["label"]),
        stored["score"],
        Stage(stored["stage"]),
        stored["reason"] and Reason(stored["reason"]),
        tuple(Evidence(**item) for item in stored["evidence"]),
        tuple(Signal(**signal) for signal in stored["signals"]),
    )


Doc.set_extension(_KEY, getter=_verdict, force=True)


@Language.factory(
    _KEY, default_config={"detector": {}, "spans": True}, assigns=["doc._.sarcasm", "doc.spans"]
)
def create(nlp: Language, name: str, detector: dict[str, Any], spans: bool) -> Component:
    """`detector` holds the keywords of `Detector`."""
    return Component(Detector(**detector), spans)
