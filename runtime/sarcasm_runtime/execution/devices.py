"""Device names, and the ONNX Runtime providers and options that each one means."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sarcasm_runtime.errors import DeviceError

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
BUCKETS = (16, 32, 64, 128, 256, 512)
GPU_BATCH = 64
GPU_INSTALL = 'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'


@dataclass(frozen=True)
class Device:
    kind: str
    index: int = 0

    @classmethod
    def parse(cls, name: str) -> "Device":
        match = re.fullmatch(r"(cpu|auto)|(cuda|tensorrt)(?::(\d+))?", str(name))
        if not match:
            raise DeviceError(f"unknown device {name!r}; use cpu, auto, cuda, tensorrt or cuda:1")
        return cls(match[1] or match[2], int(match[3] or 0))

    @property
    def graph(self) -> str:
        return "cpu" if self.kind == "cpu" else "gpu"


def providers(device: Device, tensorrt: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The requested provider first, then those that take the nodes it cannot."""
    chain: list[tuple[str, dict[str, Any]]] = [
        (PROVIDERS["tensorrt"], {"device_id": device.index, **tensorrt}),
        (PROVIDERS["cuda"], {"device_id": device.index}),
        (PROVIDERS["cpu"], {}),
    ]
    return chain[[name for name, _ in chain].index(PROVIDERS[device.kind]) :]


def tensorrt_options(
    inputs: Mapping[str, Sequence[int]], longest: int, identity: Sequence[object]
) -> dict[str, Any]:
    """`inputs` maps names to their dimensions after batch and length. `identity` is all that an
    engine depends on besides these options: the weights, the GPU and the libraries' versions."""
    sizes = {"min": (1, 1), "opt": (GPU_BATCH // 2, min(32, longest)), "max": (GPU_BATCH, longest)}
    options: dict[str, Any] = {
        f"trt_profile_{bound}_shapes": ",".join(
            f"{name}:{'x'.join(map(str, (*size, *rest)))}" for name, rest in inputs.items()
        )
        for bound, size in sizes.items()
    }
    options |= {"trt_fp16_enable": True, "trt_layer_norm_fp32_fallback": True}
    key = hashlib.sha256(repr((identity, options)).encode()).hexdigest()[:24]
    folder = str(cache_folder() / "tensorrt" / key)
    return options | {
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": folder,
        "trt_timing_cache_enable": True,
        "trt_timing_cache_path": folder,
    }


def cache_folder() -> Path:
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local"
    else:
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "sarcasm-edge"


def default_threads() -> int:
    """Up to four: one short text has too little work for more."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 4)
