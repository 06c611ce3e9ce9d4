"""A linear probe that picks one of two options from a frozen model's hidden states."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

FOLDS = 5
_LAYERS_TRIED = 12


def _leads(known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """States are [pair, order, width], and the right option comes first in order 0.

    Scoring the difference of the two orders averages them, so position cannot help.
    """
    spread = known.reshape(-1, known.shape[2]).std(0) + 1e-6
    train, test = ((states[:, 0] - states[:, 1]) / spread for states in (known, unknown))
    model = LogisticRegression(C=0.01, fit_intercept=False, max_iter=300)
    return np.asarray(
        model.fit(np.vstack([train, -train]), [1] * len(train) + [0] * len(train)).decision_function(test)
    )


def cross_validate(states: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Each pair's held-out lead for its right option, and the layer that each fold chose.

    `states` is [pair, order, layer, width]. A fold chooses on its own training pairs.
    """
    folds = KFold(FOLDS, shuffle=True, random_state=0)
    candidates = range(states.shape[2] - 1, 0, -max(1, states.shape[2] // _LAYERS_TRIED))
    leads, layers = np.zeros(len(states)), []
    for train, test in folds.split(states):

        def right(layer: int, known: np.ndarray = states[train]) -> int:
            return sum(
                int((_leads(known[a, :, layer], known[b, :, layer]) > 0).sum()) for a, b in folds.split(known)
            )

        layers.append(max(candidates, key=right))
        leads[test] = _leads(states[train, :, layers[-1]], states[test, :, layers[-1]])
    return leads, layers
