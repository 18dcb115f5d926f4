"""Rows that agree in several columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def group_numbers(keys: Sequence[NDArray[Any]]) -> NDArray[np.intp]:
    """Number the distinct rows of the keys in the order in which they first appear. NaN equals NaN."""
    starts, varying = np.arange(len(keys[0])) == 0, []
    for key in keys:
        bits = key.view(np.int64) if key.dtype == np.float64 else key
        if (changes := bits[1:] != bits[:-1]).any():
            starts[1:] |= changes
            varying.append(key)
    # Only rows that differ from the row before need to be looked up.
    rows = np.flatnonzero(starts)
    numbers = np.zeros(len(rows), np.intp)
    for key in varying:
        numbers = pd.factorize(numbers * (len(rows) + 1) + pd.factorize(key[rows])[0])[0]
    return np.repeat(numbers, np.diff(rows, append=len(starts)))
