"""What `sarcasm-bench reproduce` passes to each method."""

from dataclasses import dataclass
from pathlib import Path

from sarcasm_export.corpora.catalogue import Library


@dataclass(frozen=True)
class Settings:
    library: Library
    work: Path
    bundle: Path | None = None
    model: str | None = None
    reasoner: Path | None = None
    count: int = 300
