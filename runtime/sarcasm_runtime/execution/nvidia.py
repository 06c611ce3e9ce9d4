"""Ask NVIDIA's libraries what is installed."""

import ctypes
import importlib.util
import sys
from contextlib import suppress
from pathlib import Path

from sarcasm_runtime.execution.devices import Device

_WINDOWS = sys.platform == "win32"
_DRIVER = "nvcuda.dll" if _WINDOWS else "libcuda.so.1"
_TENSORRT = "nvinfer_10.dll" if _WINDOWS else "libnvinfer.so.10"
_TENSORRT_PARSER = "nvonnxparser_10.dll" if _WINDOWS else "libnvonnxparser.so.10"


def gpu_identity(index: int) -> tuple[str, int]:
    """The GPU's name and the driver's version. Raises OSError that says what is missing."""
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError as error:
        raise OSError(f"the NVIDIA driver ({_DRIVER}) is not installed") from error
    handle, version, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(handle), index):
        raise OSError(f"the NVIDIA driver finds no GPU number {index}")
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDriverGetVersion(ctypes.byref(version))
    return name.value.decode(errors="replace"), version.value


def tensorrt_version() -> int:
    """Loads TensorRT 10, from pip's package if it is there, which ONNX Runtime would not find."""
    package = importlib.util.find_spec("tensorrt_libs")
    if package and package.origin:
        for name in (_TENSORRT, _TENSORRT_PARSER):
            with suppress(OSError):
                ctypes.CDLL(str(Path(package.origin).parent / name), ctypes.RTLD_GLOBAL)
    try:
        return int(ctypes.CDLL(_TENSORRT).getInferLibVersion())
    except OSError as error:
        raise OSError(
            f'TensorRT 10 ({_TENSORRT}) is not installed; try pip install "tensorrt-cu13<11"'
        ) from error


def inspect(device: Device) -> tuple[list[object], list[str]]:
    """What identifies the hardware and libraries behind a device, and what is missing."""
    identity: list[object] = []
    missing = []
    checks = [lambda: gpu_identity(device.index), tensorrt_version]
    for check in checks if device.kind == "tensorrt" else checks[:1]:
        try:
            identity.append(check())
        except OSError as error:
            missing.append(str(error))
    return identity, missing
