"""What `sarcasm-bench reproduce` passes to each method."""

from dataclasses import dataclass
from pathlib import Path

from sarcasm_edge.detector import open_bundle
from sarcasm_export.corpora.catalogue import Library
from sarcasm_runtime.judging.parts import Parts


@dataclass(frozen=True)
class Settings:
    library: Library
    work: Path
    bundle: Path | None = None
    model: str | None = None
    reasoner: Path | None = None
    count: int = 300

    def parts(self, reasoner: Path | None = None) -> Parts:
        return Parts(open_bundle(self.bundle), reasoner=reasoner)
