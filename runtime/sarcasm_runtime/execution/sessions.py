"""Create ONNX Runtime sessions, and make sure that each runs where it was asked to."""

import contextlib
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime

from sarcasm_runtime.errors import BundleError, DeviceError
from sarcasm_runtime.execution import devices
from sarcasm_runtime.execution.devices import Device

_redirecting = threading.Lock()


class _OwnPrints:
    """A stdout that keeps what this thread prints, and passes on what the host's other threads do."""

    def __init__(self, kept: list[str]) -> None:
        self._kept = kept
        self._thread = threading.get_ident()
        self._real = sys.stdout

    def write(self, text: str) -> int:
        if threading.get_ident() == self._thread:
            self._kept.append(text)
        elif self._real:
            self._real.write(text)
        return len(text)

    def flush(self) -> None:
        if self._real:
            self._real.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def cpu_session(path: Path, threads: int) -> Any:
    options = _options(threads)
    # The graph was fused when it was exported.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.dynamic_block_base", "4")
    # Every text has its own length, and a pattern would be kept for each.
    options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(str(path), options, [devices.PROVIDERS["cpu"]])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise BundleError(f"ONNX Runtime cannot load {path}: {error}") from error


def gpu_session(
    path: Path, device: Device, inputs: Mapping[str, Sequence[int]], longest: int, weights: str
) -> Any:
    """`inputs` and `longest` describe the graph, and `weights` is the checksum of what it holds."""
    from sarcasm_runtime.execution import nvidia

    provider = devices.PROVIDERS[device.kind]
    identity, missing = nvidia.inspect(device)
    if provider not in onnxruntime.get_available_providers():
        missing.insert(0, f"onnxruntime-gpu is not the installed build; run: {devices.GPU_INSTALL}")
    if missing:
        raise DeviceError(f"{device.kind} did not start: {'; '.join(missing)}")
    tensorrt = {}
    printed: list[str] = []
    try:
        if device.kind == "tensorrt":
            identity += [weights, path.name, onnxruntime.__version__]
            tensorrt = devices.tensorrt_options(inputs, longest, identity)
            Path(tensorrt["trt_engine_cache_path"]).mkdir(parents=True, exist_ok=True)
        # ONNX Runtime reports a library that fails to load by printing to stdout.
        with _redirecting, contextlib.redirect_stdout(_OwnPrints(printed)):
            onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(
            str(path), _options(1), devices.providers(device, tensorrt), enable_fallback=0
        )
        # Even with the fallback off, a CUDA provider that fails leaves a CPU session.
        if session.get_providers()[0] != provider:
            raise RuntimeError("its libraries (CUDA 13 and cuDNN 9) did not load")
    except Exception as error:
        detail = " ".join(f"{error}. {''.join(printed)}".split())
        raise DeviceError(f"{device.kind} did not start: {detail}") from error
    return session


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Workers spin between the operators of a run, and sleep as soon as it ends.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options
