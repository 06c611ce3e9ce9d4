"""The layout for training: texts side by side in rows of one length, each attending to itself alone.

Unlike `Packed`, it moves no token for attention, and its few shapes let the matrix kernels be reused.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from sarcasm_export.neural.network import Packed

_STEP = 16  # a row's length is a multiple of this
_SHORTEST = 64


class Rows(Packed):
    def __init__(self, texts: Sequence[Sequence[int]]) -> None:
        super().__init__(texts)
        lengths = self.lengths.tolist()
        shortest = max(_SHORTEST, -(-max(lengths) // _STEP) * _STEP)
        plans = [(_first_fit(lengths, width), width) for width in range(shortest, shortest + 64, _STEP)]
        starts, width = min(plans, key=lambda plan: (max(plan[0]) // plan[1] + 1) * plan[1])
        self._starts = torch.tensor(starts)
        self._shape = max(starts) // width + 1, width
        self._places = self._starts[self._owner] + self.positions
        owner = self.padded(self._owner + 1).view(self._shape)
        self._bias = torch.where(owner[:, None, :, None] == owner[:, None, None], 0.0, -1e4)
        self.ids, self.positions = self.padded(self.ids), self.padded(self.positions)

    def padded(self, values: Tensor) -> Tensor:
        """Values for the texts' tokens, text after text, in their places in the rows."""
        rows = values.new_zeros(self._shape[0] * self._shape[1], *values.shape[1:])
        return rows.index_copy(0, self._places, values)

    def unpadded(self, states: Tensor) -> Tensor:
        """The states of the texts' own tokens, text after text."""
        return states[self._places]

    def count_before(self, marks: Tensor) -> Tensor:
        counts = marks.cumsum(0) - marks.long()
        return self.padded(counts[self._places] - counts[self._starts][self._owner])

    def attend(self, qkv: Tensor, heads: int, first_only: bool) -> Tensor:
        query, key, value = qkv.view(*self._shape, 3, heads, -1).permute(2, 0, 3, 1, 4).contiguous()
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3) + self._bias.to(qkv.dtype)
        context = (scores.softmax(-1) @ value).transpose(1, 2).reshape(len(qkv), -1)
        return self.first(context) if first_only else context

    def mean(self, states: Tensor) -> Tensor:
        shares = states.new_zeros(len(self.lengths), len(states))
        shares[self._owner, self._places] = 1 / self.lengths[self._owner].to(states.dtype)
        return shares @ states


def _first_fit(lengths: Sequence[int], width: int) -> list[int]:
    """Where each text starts, when the longest go first, each into the first row with room."""
    used, starts = list[int](), [0] * len(lengths)
    for text in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        row = next((row for row, taken in enumerate(used) if taken + lengths[text] <= width), len(used))
        if row == len(used):
            used.append(0)
        starts[text] = row * width + used[row]
        used[row] += lengths[text]
    return starts
