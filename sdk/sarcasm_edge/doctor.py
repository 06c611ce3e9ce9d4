"""What is installed, what really runs, and what is wrong."""

import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from sarcasm_edge.detector import open_bundle
from sarcasm_runtime.errors import SarcasmError
from sarcasm_runtime.execution import devices
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.neural.index import hnsw_reads

_PACKAGES = (
    "sarcasm-edge", "onnxruntime", "onnxruntime-gpu", "tokenizers", "numpy", "pyahocorasick", "hnswlib",
)  # fmt: skip


def versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0], "platform": platform.platform()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def provider(parts: Parts) -> str:
    return str(parts.encoder.graphs.session(0).get_providers()[0])


def examine(folder: Path | None, device: str) -> dict[str, Any]:
    report: dict[str, Any] = {"versions": versions()}
    problems = []
    if {"onnxruntime", "onnxruntime-gpu"} <= report["versions"].keys():
        problems.append(
            f"onnxruntime and onnxruntime-gpu are both installed and overwrite each other; "
            f"run: {devices.GPU_INSTALL}"
        )
    try:
        bundle = open_bundle(folder)
        report["bundle"] = {
            "folder": str(bundle.folder),
            "model": bundle.model_version,
            "language": bundle.language,
            "threshold": bundle.calibration.threshold,
            "megabytes": round(bundle.size() / 1e6, 1),
            "parts": ", ".join(bundle.parts),
        }
        report["checksums"] = bundle.checksums
        parts = Parts(bundle, device, 1)
        report["runtime"] = {"index": "hnsw" if hnsw_reads(bundle.folder) else "exact"}
        report["runtime"]["provider"] = provider(parts)
        if parts.fallback:
            report["runtime"]["fallback"] = parts.fallback
    except (SarcasmError, ImportError) as error:
        problems.append(str(error))
    return {**report, "problems": problems}
