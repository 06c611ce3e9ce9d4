"""Detect sarcasm on the device: offline, in milliseconds, with reasons a person can read."""

from sarcasm_edge.detector import Detector
from sarcasm_runtime.errors import BundleError, DeviceError, InputError, SarcasmError, StoreError
from sarcasm_runtime.verdict import Comparison, Evidence, Label, Reason, Sentiment, Signal, Stage, Verdict

__all__ = [
    "BundleError",
    "Comparison",
    "Detector",
    "DeviceError",
    "Evidence",
    "InputError",
    "Label",
    "Reason",
    "SarcasmError",
    "Sentiment",
    "Signal",
    "Stage",
    "StoreError",
    "Verdict",
]
