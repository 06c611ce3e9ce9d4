"""How much a reasoner's opinion counts, given how unsure it was while it wrote."""

from dataclasses import dataclass

from sarcasm_runtime.bundle.calibration import sigmoid


@dataclass(frozen=True)
class Fusion:
    """The constants in a reasoner's manifest."""

    mean_entropy: float  # μ
    steepness: float  # k
    least_trust: float
    centre: float  # the score that says nothing either way
    gain: float  # log-odds for each unit of score, at full trust
    band: float  # a verdict this near the threshold, in log-odds, is put to the reasoner
    reads_compressed: bool
    probe_centre: float = 0.0  # as `centre` and `gain`, for the probe's log-odds
    probe_gain: float = 0.0

    def trust(self, entropy: float) -> float:
        """α"""
        return 1 - (1 - self.least_trust) * self._doubt(entropy)

    def budget(self, entropy: float) -> float:
        """γ_dyn: the share of the reasoning to keep."""
        return 0.1 + 0.8 * self._doubt(entropy)

    def push(self, score: float, entropy: float) -> float:
        """The log-odds that an opinion adds to the other signals'."""
        return self.trust(entropy) * self.gain * (score - self.centre)

    def probe_push(self, log_odds: float) -> float:
        """The probe reads before anything is written, so the entropy says nothing of it."""
        return self.probe_gain * (log_odds - self.probe_centre)

    def _doubt(self, entropy: float) -> float:
        return sigmoid(self.steepness * (entropy - self.mean_entropy))
