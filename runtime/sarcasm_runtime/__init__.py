"""Inference. Private: programs import `sarcasm_edge`."""

import os

# ONNX Runtime starts its telemetry when it is imported, and reads this variable only then.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
