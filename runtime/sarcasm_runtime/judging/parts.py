"""A bundle's parts, each loaded when it is first used.

The neural parts are imported here and nowhere earlier, so that the symbolic strategy loads neither
numpy nor ONNX Runtime.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sarcasm_runtime import forks
from sarcasm_runtime.bundle.manifest import MANIFEST, Bundle
from sarcasm_runtime.errors import BundleError, DeviceError
from sarcasm_runtime.execution.devices import Device, default_threads
from sarcasm_runtime.neural.structure import Structure
from sarcasm_runtime.symbolic.markers import MarkerPrior
from sarcasm_runtime.symbolic.polarity import PolaritySpan
from sarcasm_runtime.symbolic.pos import PosTagger
from sarcasm_runtime.symbolic.semigraph import Semigraph
from sarcasm_runtime.text.language import LanguageGate

if TYPE_CHECKING:
    from sarcasm_runtime.neural.encoder import Encoder
    from sarcasm_runtime.neural.neighbours import Neighbours
    from sarcasm_runtime.neural.tagger import Tagger
    from sarcasm_runtime.reasoner.reasoner import Reasoner

Part = TypeVar("Part")
_ADDED_BY = {
    "head": "sarcasm-export train FILE --quick --bundle BUNDLE --output NEW",
    "tagger": "sarcasm-export convert MODEL --into BUNDLE --output NEW",
}


class _once(Generic[Part]):
    """Like `functools.cached_property`, but threads that ask together share one load."""

    def __init__(self, load: Callable[[Any], Part]) -> None:
        self._load = load

    def __get__(self, parts: Parts, owner: type) -> Part:
        name = self._load.__name__
        with parts.lock:
            if name not in vars(parts):
                try:
                    vars(parts)[name] = self._load(parts)
                except (OSError, KeyError, ValueError, TypeError) as error:
                    path = parts.bundle.folder / MANIFEST
                    raise BundleError(f"cannot load the {name} of {path}: {error!r}") from error
            loaded: Part = vars(parts)[name]
            return loaded


class Parts:
    def __init__(
        self,
        bundle: Bundle,
        device: str = "cpu",
        threads: int | None = None,
        lexicon: Mapping[str, float] | None = None,
        reasoner: Path | None = None,
    ) -> None:
        self.bundle = bundle
        self.device = Device.parse(device)
        self.threads = threads or default_threads()
        self.reasoner: Reasoner | None = None
        if reasoner:
            from sarcasm_runtime.reasoner import reasoner as module

            self.reasoner = module.Reasoner(Bundle.open(reasoner), self.threads)
        self.fallback: str | None = None  # why `auto` chose the CPU
        self.lock = threading.RLock()
        self._lexicon = lexicon
        forks.watch(self)

    def after_fork(self) -> None:
        self.lock = threading.RLock()

    def require(self, names: Iterable[str], user: str) -> None:
        for name in names:
            if name not in self.bundle.parts:
                command = _ADDED_BY.get(name, "sarcasm-export build RECIPE --output NEW")
                raise BundleError(
                    f"{user} needs the part {name!r}, which {self.bundle.folder / MANIFEST} does "
                    f"not list; add it with `{command}`"
                )

    def close(self) -> None:
        for name in ("small", "encoder", "tagger"):
            if name in vars(self):
                vars(self)[name].graphs.close()

    @_once
    def pos(self) -> PosTagger:
        return PosTagger(self.bundle.json("pos.json"))

    @_once
    def semigraph(self) -> Semigraph:
        return Semigraph(partial(self.bundle.json, "semigraph.json"), self.pos)

    @_once
    def witness(self) -> Semigraph:
        """A second semigraph, which learned from labels and never from the encoder."""
        return Semigraph(partial(self.bundle.json, "witness.json"), self.pos)

    @_once
    def polarity(self) -> PolaritySpan:
        return PolaritySpan(self._lexicon or self.bundle.json("polarity.json"))

    @_once
    def markers(self) -> MarkerPrior | None:
        if "markers" not in self.bundle.parts:
            return None
        return MarkerPrior(self.bundle.json("markers.json"), self.pos)

    @_once
    def language(self) -> LanguageGate | None:
        if "language" not in self.bundle.parts:
            return None
        return LanguageGate(self.bundle.json("language.json"))

    @_once
    def structure(self) -> Structure:
        return Structure(self.bundle.json("structure.json"))

    @_once
    def encoder(self) -> Encoder:
        return self._encoder("encoder")

    @_once
    def small(self) -> Encoder:
        return self._encoder("small")

    def encoder_of(self, part: str) -> Encoder:
        return self.small if part == "small" else self.encoder

    def _encoder(self, part: str) -> Encoder:
        from sarcasm_runtime.neural.encoder import Encoder

        wanted = Device("cuda") if self.device.kind == "auto" else self.device
        encoder = Encoder(self.bundle, part, wanted, self.threads)
        if wanted.kind != "cpu":
            try:
                # A session can open on a GPU for which it has no kernels, and fail only when it runs.
                encoder.advance([encoder.begin("Warming up.")], 1)
            except DeviceError as error:
                if self.device.kind != "auto":
                    raise
                self.fallback = str(error)
                return Encoder(self.bundle, part, Device("cpu"), self.threads)
        return encoder

    @_once
    def neighbours(self) -> Neighbours | None:
        from sarcasm_runtime.neural.neighbours import Neighbours

        return Neighbours(self.bundle) if "neighbours" in self.bundle.parts else None

    @_once
    def tagger(self) -> Tagger:
        from sarcasm_runtime.neural.tagger import Tagger

        return Tagger(self.bundle, self.encoder, self.encoder.graphs.device, self.threads)
