"""Which view is of which object."""

import numpy as np

from cell_protocol.messages.base import Array


def best_pairs(costs: Array) -> dict[int, int]:
    """A column for each row that can have one: the cheapest pairs first, each column once, none at infinite cost."""
    pairs: dict[int, int] = {}
    for index in np.argsort(costs, axis=None, kind="stable").tolist():
        row, column = divmod(index, costs.shape[1])
        if np.isfinite(costs[row, column]) and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return pairs
