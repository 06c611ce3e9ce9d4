"""Refuse a quantized model that disagrees with the PyTorch one that it came from."""

import numpy as np

from sarcasm_export.progress import say
from sarcasm_runtime.errors import BundleError

MOST_DRIFT = 0.2
CONVERTED_DRIFT = 0.35  # wider, for a model that was not trained on int8 products and 4-bit embeddings
_LEAST_SPREAD = 0.4  # or a model that answers alike for every text could never pass


def check(
    what: str, reference: np.ndarray, exported: np.ndarray, limit: float = MOST_DRIFT
) -> dict[str, float]:
    """Drift is the error's size over the size of the differences between texts."""
    spread = max(float(np.sqrt(reference.var(0).mean())), _LEAST_SPREAD)
    drift = float(np.sqrt(np.square(exported - reference).mean())) / spread
    say(f"  {what}: ONNX drifts {drift:.1%} from PyTorch")
    if not drift <= limit:
        raise BundleError(
            f"the ONNX model's {what} disagree with PyTorch's by {drift:.0%}, "
            f"past the limit of {limit:.0%}; no bundle was written"
        )
    return {"drift": round(drift, 4)}
