"""The folder of finished steps from which an interrupted build resumes."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np


class Workspace:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def path(self, name: str, *settings: object) -> Path:
        """Where a step's result lives. Other settings, or another earlier step, give another path."""
        parts = [part.name if isinstance(part, Path) else part for part in settings]
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
        stem, dot, suffix = name.partition(".")
        return self.folder / f"{stem}-{digest}{dot}{suffix}"

    def array(self, name: str, settings: tuple[object, ...], compute: Callable[[], np.ndarray]) -> np.ndarray:
        path = self.path(f"{name}.npy", *settings)
        if not path.exists():
            np.save(path.with_suffix(".partial.npy"), compute())
            os.replace(path.with_suffix(".partial.npy"), path)
        return np.asarray(np.load(path))
