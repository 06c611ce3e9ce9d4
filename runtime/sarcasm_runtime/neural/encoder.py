"""An encoder, main or small. It runs one segment at a time, so that a text can leave at an early exit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.bundle.settings import EncoderPart, companion
from sarcasm_runtime.execution.devices import Device
from sarcasm_runtime.execution.graphs import Graphs


def open_tokenizer(path: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8"))
    tokenizer.encode_special_tokens = True  # "</s>" in a user's text is text
    return tokenizer


def project(vector: np.ndarray, centre: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    # einsum keeps clear of BLAS, whose threads would spin beside ONNX Runtime's.
    projected = np.einsum("oi,i->o", matrix, vector - centre)
    return projected / (np.sqrt(np.einsum("o,o", projected, projected)) + np.float32(1e-12))


class Pass:
    """One text's progress through the encoder: the outputs of each segment that has run."""

    __slots__ = ("encoding", "features", "ids", "own", "states")

    def __init__(
        self, tokenizer: Tokenizer, text: str, limit: int = 512, earlier: Sequence[int] = ()
    ) -> None:
        """`earlier` holds the context's tokens. They follow the text's, and lose their oldest first."""
        self.encoding = tokenizer.encode(text)
        ids = self.encoding.ids
        del ids[limit - 1 : -1]  # only a text that is read whole can be this long
        self.own = len(ids)
        self.ids = np.array([*ids, *earlier[max(0, self.own + len(earlier) - limit) :]], np.int32)
        self.states: list[np.ndarray] = []
        self.features: list[np.ndarray] = []


class Encoder:
    def __init__(self, bundle: Bundle, part: str, device: Device, threads: int) -> None:
        self._settings = bundle.part(part, EncoderPart)
        self.depths = self._settings.depths
        self.graphs = Graphs(bundle, part, device, threads)
        self._tokenizer = open_tokenizer(bundle.folder / f"{part}.tokenizer.json")
        self._heads, self._topic, self._sentiment = (
            bundle.arrays(f"{name}.npz") if name in bundle.parts else {}
            for name in (companion(part, kind) for kind in ("head", "topic", "sentiment"))
        )

    def begin(self, text: str, context: str = "") -> Pass:
        earlier = self._tokenizer.encode(context).ids[1:][-self._settings.context_tokens :] if context else ()
        return Pass(self._tokenizer, text, self._settings.max_tokens, earlier)

    def advance(self, passes: Sequence[Pass], segments: int) -> None:
        """Bring each pass through that many segments. No segment runs twice."""
        for index in range(segments):
            if waiting := [item for item in passes if len(item.states) == index]:
                inputs = [item.states[-1] if index else item.ids for item in waiting]
                for item, outputs in zip(waiting, self.graphs.run(index, inputs), strict=True):
                    item.states.append(outputs[0])
                    item.features.append(outputs[1])

    def read(self, texts: Sequence[str]) -> list[Pass]:
        """Passes at full depth."""
        passes = [self.begin(text) for text in texts]
        self.advance(passes, len(self.depths))
        return passes

    def logit(self, item: Pass, index: int) -> float:
        # One row for each class that is not sarcasm, holding sarcasm's lead over it.
        leads = np.einsum("cf,f->c", self._heads[f"weight{index}"], item.features[index])
        leads += self._heads[f"bias{index}"]
        if (name := f"states{index}") in self._heads:
            leads += np.einsum("h,h", self._heads[name], item.states[index].mean(0))
        return float(leads[0] if len(leads) == 1 else -np.logaddexp.reduce(-leads))

    def topic(self, item: Pass) -> np.ndarray:
        """A unit vector that keeps paraphrases close. It needs the first segment only."""
        return project(item.states[0][: item.own].mean(0), self._topic["centre"], self._topic["matrix"])

    def sentiment(self, item: Pass) -> tuple[float, float]:
        """What the words say and what the writer means, each as P(positive) less P(negative)."""
        logits = np.einsum("cf,f->c", self._sentiment["weight"], item.features[-1]) + self._sentiment["bias"]
        odds = np.exp(logits.reshape(2, 3))
        literal, intended = ((odds[:, 2] - odds[:, 0]) / odds.sum(1)).tolist()
        return literal, intended

    @property
    def topic_width(self) -> int:
        return len(self._topic["matrix"])
