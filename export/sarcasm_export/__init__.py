"""Corpora, training, ONNX export and calibration. Private: use `sarcasm-export`."""

import sarcasm_runtime  # noqa: F401  (turns ONNX Runtime's telemetry off before optimum loads it)
