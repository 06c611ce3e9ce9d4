"""Open a bundle: a folder with a manifest and the data files that it vouches for."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sarcasm_runtime.bundle.calibration import Calibration
from sarcasm_runtime.bundle.settings import KINDS, EncoderPart, NetworkPart, Part
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.text import normalise
from sarcasm_runtime.text.edits import Edited

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
Kind = TypeVar("Kind", bound=Part)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    model_version: str
    normaliser_version: int
    language: str
    parts: dict[str, Part]
    calibration: Calibration
    checksums: dict[str, str]
    corpora: list[dict[str, str]]

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        """Read the manifest and check every file: damage could crash the libraries that load them."""
        bundle = cls._from_manifest(folder.absolute())
        for name, expected in bundle.checksums.items():
            path = bundle.folder / name
            try:
                intact = checksum(path) == expected
            except OSError as error:
                raise BundleError(f"cannot read {path}: {error.strerror}") from error
            if not intact:
                raise BundleError(f"{path} is damaged: its checksum differs from the manifest's")
        return bundle

    @classmethod
    def _from_manifest(cls, folder: Path) -> "Bundle":
        path = folder / MANIFEST
        try:
            manifest = json.loads(path.read_text(encoding="utf-8"))
            for key, newest in (
                ("format_version", FORMAT_VERSION),
                ("normaliser_version", normalise.VERSION),
            ):
                if manifest[key] > newest:
                    raise BundleError(
                        f"{path} has {key} {manifest[key]}, newer than the {newest} that this "
                        "release reads; upgrade sarcasm-edge"
                    )
            checksums = dict(manifest["checksums"])
            parts = {name: KINDS.get(name, Part).from_dict(part) for name, part in manifest["parts"].items()}
            named = [name for part in parts.values() for name in part.files]
            for name in (*named, *checksums):
                if name not in checksums or Path(name).name != name:
                    raise ValueError(f"{name!r} is not a checksummed file of the bundle's folder")
            return cls(
                folder,
                manifest["model_version"],
                manifest["normaliser_version"],
                manifest["language"],
                parts,
                Calibration.from_dict(manifest),
                checksums,
                manifest["corpora"],
            )
        except OSError as error:
            raise BundleError(f"no bundle: cannot read {path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise BundleError(f"{path} is damaged: {cause}") from error

    def part(self, name: str, kind: type[Kind]) -> Kind:
        if not isinstance(part := self.parts.get(name), kind):
            raise BundleError(f"{self.folder / MANIFEST} lists no {name}")
        return part

    @cached_property
    def max_bytes(self) -> int:
        """The longest passage that all of the graphs take, less the tokens that frame it."""
        return min([512, *(p.max_tokens for p in self.parts.values() if isinstance(p, NetworkPart))]) - 4

    @cached_property
    def reads_context(self) -> bool:
        encoders = [part for part in self.parts.values() if isinstance(part, EncoderPart)]
        return bool(encoders) and all(part.context_tokens for part in encoders)

    def normalised(self, source: str | Edited) -> normalise.Normalised:
        """A text in the form that this bundle's models were trained on."""
        return normalise.Normalised(source, self.normaliser_version)

    def json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def arrays(self, name: str) -> dict[str, Any]:
        import numpy as np

        with np.load(self.folder / name, allow_pickle=False) as archive:
            return dict(archive)

    def size(self) -> int:
        return sum((self.folder / name).stat().st_size for name in (MANIFEST, *self.checksums))
