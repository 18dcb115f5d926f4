"""The radio map that labelled scans give: how often each transmitter is heard, and how loud it is when it is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rayprint.datasets.scans import Scans
from rayprint.localization.bayes.cells import Cells
from rayprint.localization.bayes.process import Kernel, Sites

DEVICE_SPREAD_DB = 4.0
_NEXT_FLOOR_WEIGHT = 0.2
_SHARE_KERNEL = Kernel(np.array([0.002, 0.005, 0.005, 0.02, 0.02, 0.005, 0.02, 0.01, 0.05]))
_LEVEL_KERNEL = Kernel(np.array([2.0, 4.0, 4.0, 20.0, 20.0, 4.0, 20.0, 6.0, 12.0]))
_RESIDUAL_KERNEL = Kernel(np.array([2.0, 3.0, 1.5, 3.0, 2.0, 1.5, 6.0, 6.0, 12.0]))


class Fields(NamedTuple):
    """Each is (transmitters, cells)."""

    share: NDArray[np.float32]
    """Of scans that hear the transmitter."""
    level_dbm: NDArray[np.float32]
    """The mean of the readings that are heard."""
    doubt_db2: NDArray[np.float32]
    """The variance of that mean's error."""

    def at(self, cell: NDArray[np.intp]) -> "Fields":
        """The same, with a column for each of these cells."""
        return Fields(*(field[:, cell] for field in self))


class SurveyedMap:
    """Two Gaussian processes over a prior map. The constructor fits their kernels and the devices' gains."""

    def __init__(self, scans: Scans, cells: Cells, prior: Fields | None) -> None:
        self._cells, self._position, self.cell = cells, scans.position[:, :2], cells.nearest(scans)
        self._kernels = _SHARE_KERNEL, _RESIDUAL_KERNEL if prior else _LEVEL_KERNEL
        self._heard = sparse.csr_array(~np.isnan(scans.rss), dtype=np.float32)
        self._readings = self._heard.copy()
        self._readings.data = scans.rss[self._heard.nonzero()]
        flat = np.array([0, np.median(self._readings.data), 0], np.float32)[:, None, None]
        self._prior = prior or Fields(*np.broadcast_to(flat, (3, len(scans.transmitters), len(cells))))

        self._across_floors = _across_floors(cells)

        devices, device = np.unique(scans.device, return_inverse=True)
        every = np.arange(len(scans))
        shares, _, cell, _ = self._sites(every, self.cell)
        shares = self._less_prior(shares, self._prior.share, cell)
        seeds = shares.values + self._prior.share[:, cell].T > 1e-6
        share_kernel = _SHARE_KERNEL.fitted(
            shares, seeds, lambda rows, _: np.empty((*rows.shape, 0), np.float32), np.empty(0)
        )[0]
        lift = share_kernel.predict(shares, cells)[0]

        # A device's gain shows only while its visits are kept apart from those of the others.
        _, levels, cell, first = self._sites(every, self.cell * len(devices) + device)
        levels = self._less_prior(levels, self._prior.level_dbm, cell)

        def trend(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float32]:
            """What is seldom heard is weak."""
            by_device = device[first[rows], None] == np.arange(len(devices))
            return np.dstack([np.ones(rows.shape, np.float32), lift[columns, cell[rows]], by_device])

        spread = np.array([30.0, 20.0, *np.full(len(devices), DEVICE_SPREAD_DB)])
        level_kernel, coefficients = self._kernels[1].fitted(levels, ~np.isnan(levels.values), trend, spread)
        self._kernels, self._trend = (share_kernel, level_kernel), coefficients[:2].astype(np.float32)
        self.device_gains_db = coefficients[2:] - coefficients[2:].mean()
        self._trend[0] += coefficients[2:].mean()
        self.gain_db = self.device_gains_db[device].astype(np.float32)
        """Of each scan's device."""
        self._readings.data -= self.gain_db.repeat(np.diff(self._readings.indptr))

    @property
    def kernel(self) -> Kernel:
        """That of the levels."""
        return self._kernels[1]

    def fields(self, rows: NDArray[np.intp]) -> Fields:
        """The map from these scans."""
        shares, levels, cell, _ = self._sites(rows, self.cell[rows])
        lift = self._kernels[0].predict(self._less_prior(shares, self._prior.share, cell), self._cells)[0]
        trend_dbm = self._prior.level_dbm + self._trend[0] + self._trend[1] * lift
        residual_db, doubt_db2 = self.kernel.predict(self._less_prior(levels, trend_dbm, cell), self._cells)
        share = self._prior.share + lift @ self._across_floors
        return Fields(np.ascontiguousarray(share).clip(0, 1), trend_dbm + residual_db, doubt_db2)

    def _sites(
        self, rows: NDArray[np.intp], group: NDArray[np.intp]
    ) -> tuple[Sites, Sites, NDArray[np.intp], NDArray[np.intp]]:
        """Each group's shares and mean levels, its cell, and its first scan."""
        _, first, site, sizes = np.unique(group, return_index=True, return_inverse=True, return_counts=True)
        members = sparse.csr_array((np.ones(len(rows), np.float32), (site, rows)), (len(first), len(self.cell)))
        cell, scans = self.cell[rows[first]], sizes[:, None].astype(np.float32)
        where = members @ self._position / scans, self._cells.level[cell], self._cells.zone[cell]
        heard = (members @ self._heard).toarray()
        level_dbm = (members @ self._readings).toarray() / np.where(heard, heard, np.nan)
        return Sites(*where, heard / scans, scans), Sites(*where, level_dbm, heard), cell, rows[first]

    @staticmethod
    def _less_prior(sites: Sites, prior: NDArray[np.float32], cell: NDArray[np.intp]) -> Sites:
        return sites._replace(values=sites.values - prior[:, cell].T)


def _across_floors(cells: Cells) -> sparse.csr_array:
    """Blends each cell with those above and below, since a transmitter heard there may yet be heard here."""
    others = np.array([np.arange(len(cells)), *cells.above_and_below()])
    weights = (others >= 0) * np.array([[1], [_NEXT_FLOOR_WEIGHT], [_NEXT_FLOOR_WEIGHT]], np.float32)
    kind, cell = np.nonzero(weights)
    return sparse.csr_array(((weights / weights.sum(axis=0))[kind, cell], (others[kind, cell], cell)))
