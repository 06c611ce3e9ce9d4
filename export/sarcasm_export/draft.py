"""Write a bundle under a temporary name, and rename it into place once it is whole."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.bundle.manifest import FORMAT_VERSION, MANIFEST, Bundle, checksum
from sarcasm_runtime.errors import InputError
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.text import normalise


class Draft:
    def __init__(self, folder: Path, name: str, language: str) -> None:
        self.folder = folder
        self.name = name
        self.language = language
        self.normaliser_version = normalise.VERSION
        self.parts: dict[str, dict[str, Any]] = {}
        self.calibration = Calibration()
        self.corpora: list[dict[str, str]] = []

    def copy(self, bundle: Bundle, parts: Iterable[str]) -> None:
        """The parts were fitted to their bundle's normaliser, so the draft takes that one too."""
        self.normaliser_version = bundle.normaliser_version
        for part in parts:
            self.parts[part] = bundle.parts[part].to_dict()
            for name in bundle.parts[part].files:
                shutil.copyfile(bundle.folder / name, self.folder / name)

    def add(self, part: str, files: list[str], **settings: Any) -> None:
        self.parts[part] = {"files": files, **settings}

    def drop(self, part: str) -> None:
        for name in self.parts.pop(part, {"files": []})["files"]:
            (self.folder / name).unlink()

    def add_json(self, part: str, content: Any) -> None:
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        (self.folder / f"{part}.json").write_text(text, encoding="utf-8")
        self.add(part, [f"{part}.json"])

    def add_arrays(
        self, part: str, arrays: dict[str, Any], also: Iterable[str] = (), **settings: Any
    ) -> None:
        np.savez(self.folder / f"{part}.npz", **arrays)
        self.add(part, [f"{part}.npz", *also], **settings)

    def credit(self, name: str, credit: str, licence: str) -> None:
        if all(corpus["name"] != name for corpus in self.corpora):
            self.corpora.append({"name": name, "credit": credit, "licence": licence})

    def write_manifest(self) -> None:
        names = sorted(name for part in self.parts.values() for name in part["files"])
        checksums = {name: checksum(self.folder / name) for name in names}
        fitted = self.calibration.to_dict()
        digest = hashlib.sha256(json.dumps([checksums, fitted]).encode()).hexdigest()
        manifest = {
            "format_version": FORMAT_VERSION,
            "model_version": f"{self.name}-{digest[:8]}",
            "normaliser_version": self.normaliser_version,
            "language": self.language,
            **fitted,
            "parts": self.parts,
            "checksums": checksums,
            "corpora": self.corpora,
        }
        (self.folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    @contextmanager
    def running(self, threads: int | None = None) -> Iterator[Parts]:
        """The draft as the runtime sees it, so that later parts are fitted to what users will run."""
        self.write_manifest()
        parts = Parts(Bundle.open(self.folder), threads=threads)
        try:
            yield parts
        finally:
            parts.close()


def check_output(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} already exists; remove it, or choose another --output")


@contextmanager
def drafting(output: Path, name: str, language: str) -> Iterator[Draft]:
    check_output(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as temporary:
        # A folder within, because the temporary one is readable by its owner alone.
        draft = Draft(Path(temporary) / "bundle", name, language)
        draft.folder.mkdir()
        yield draft
        draft.write_manifest()
        if output.exists():
            output.rmdir()
        draft.folder.rename(output)


@contextmanager
def revising(source: Bundle, output: Path, name: str) -> Iterator[Draft]:
    """A draft that starts as a copy of a bundle."""
    with drafting(output, name, source.language) as draft:
        draft.copy(source, source.parts)
        draft.calibration = source.calibration
        draft.corpora = list(source.corpora)
        yield draft
