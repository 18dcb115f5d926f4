"""Averaging between neighbouring volumes, never through a surface."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_EXCHANGE = 0.2
_ERROR_PER_STEP = 0.25
_MOST_STEPS = 12

Values = NDArray[np.float32]


class Smoother:
    """Diffusion on the graph of volumes. Arrays are (volumes, ...)."""

    def __init__(self, pairs: NDArray[np.intp], volume_count: int) -> None:
        self._pairs = pairs
        signs = np.tile(np.array([-1, 1], np.float32), len(pairs))
        rows = np.arange(0, signs.size + 1, 2)
        self._difference = sparse.csr_array((signs, pairs.ravel(), rows), shape=(len(pairs), volume_count))
        self._outflow = (self._difference.T * np.float32(_EXCHANGE)).tocsr()
        self._step = sparse.eye_array(volume_count, dtype=np.float32, format="csr") - self._outflow @ self._difference

    def blur(self, values: Values, steps: int = 3) -> Values:
        for _ in range(steps):
            values = self._step @ values
        return values

    def denoise(self, values: Values, relative_error: Values) -> Values:
        """Smooth (volumes, sources, sums) in proportion to the variance left, so converged values stay as they are."""
        steps = (np.minimum(*relative_error[self._pairs.T]) / _ERROR_PER_STEP) ** 2
        rest, most = np.repeat(steps, values.shape[2], axis=1), steps.max(axis=1)
        flat = values.reshape(len(values), rest.shape[1]).copy()
        difference, outflow = self._difference, self._outflow
        for step in range(_MOST_STEPS):
            if not (going := most > step).any():
                break
            if going.mean() < 0.5:
                rest, most, difference, outflow = rest[going], most[going], difference[going], outflow[:, going]
            flat -= outflow @ (difference @ flat * rest.clip(0, 1))
            rest -= 1
        return flat.reshape(values.shape)
