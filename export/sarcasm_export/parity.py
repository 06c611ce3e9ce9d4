"""Refuse a quantized model that disagrees with the PyTorch one that it came from."""

import numpy as np

from sarcasm_export.progress import say
from sarcasm_runtime.errors import BundleError

MOST_DRIFT = 0.2


def check(what: str, reference: np.ndarray, exported: np.ndarray) -> dict[str, float]:
    """Drift is the error's size over the size of the differences between texts."""
    spread = float(np.linalg.norm(reference - reference.mean(0)))
    drift = float(np.linalg.norm(exported - reference) / max(spread, 1e-6))
    say(f"  {what}: ONNX drifts {drift:.1%} from PyTorch")
    if not drift <= MOST_DRIFT:
        raise BundleError(
            f"the ONNX model's {what} disagree with PyTorch's by {drift:.0%}, "
            f"past the limit of {MOST_DRIFT:.0%}; no bundle was written"
        )
    return {"drift": round(drift, 4)}
