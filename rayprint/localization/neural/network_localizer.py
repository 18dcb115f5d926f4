"""What the neural methods share: inputs, outputs, loss, prediction and storage."""

import math
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from rayprint.datasets.holding_out import with_validation
from rayprint.datasets.scans import Scans
from rayprint.localization.augmentation import WindowLocalizer
from rayprint.localization.base import Estimates, Localizer
from rayprint.localization.neural.training import best_device, seeded, train_network
from rayprint.localization.preprocessing import PositionScale, RssScale, at_most, training_windows
from rayprint.progress import Progress
from rayprint.scenes.schema import Scene

Fraction = Annotated[float, Field(ge=0, lt=1)]

_EPOCH_LIMITS = (5, 200)
_VALIDATION_SCANS = 2000


@dataclass(eq=False, kw_only=True)
class NetworkLocalizer(Localizer):
    """A network from (batch, history, transmitters) readings to x and y, and to a score for each place if several."""

    epochs: PositiveInt | None = None
    """None takes as many as make about `default_steps` steps, from 5 to 200."""
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-3
    noise_db: NonNegativeFloat = 0.0
    """Gaussian noise that is added to each reading in training."""
    dropped: Fraction = 0.0
    """The share of readings that are hidden in training."""
    missing_dbm: float | None = None

    default_steps: ClassVar[int] = 1500
    prediction_batch: ClassVar[int] = 1024

    @abstractmethod
    def _build(self, outputs: int) -> nn.Module:
        """The untrained network."""

    @property
    def history(self) -> int:
        return 1

    @cached_property
    def network(self) -> nn.Module:
        """The torch module. Only its weights are stored, in `weights_`."""
        with seeded(self.seed):
            network = self._build(self._position_outputs + (len(self.places_) if len(self.places_) > 1 else 0))
        if self.weights_:
            network.load_state_dict({name: torch.tensor(values) for name, values in self.weights_.items()})
        return network.to(best_device()).eval()

    @property
    def flops(self) -> float:
        from torch.utils.flop_counter import FlopCounterMode

        one = self._tensor(self._inputs(np.zeros((1, self.history, len(self.transmitters_)), np.float32)))
        network = self.network
        # The counter cannot see into the fused LSTM and attention kernels.
        with (
            warnings.catch_warnings(action="ignore"),
            torch.backends.mkldnn.flags(enabled=False),
            torch.backends.cudnn.flags(enabled=False),
            sdpa_kernel(SDPBackend.MATH),
            FlopCounterMode(display=False) as counter,
        ):
            network(one)
        return float(counter.get_total_flops())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "network"}

    def _fit(self, train: Scans, validation: Scans | None, scene: Scene | None, progress: Progress) -> None:
        train, validation = with_validation(train, validation)
        self.weights_: dict[str, NDArray[Any]] = {}
        self.__dict__.pop("network", None)
        self.position_scale_ = PositionScale.of(train)
        self._fit_inputs(train, scene)
        with seeded(self.seed):
            self._learn(train, validation, progress)
        self.weights_ = {name: values.cpu().numpy() for name, values in self.network.state_dict().items()}

    def _locate(self, scans: Scans) -> Estimates:
        return self._estimates(self._outputs(scans, scans.history(self.history)))

    def _fit_inputs(self, train: Scans, scene: Scene | None) -> None:
        self.scale_ = RssScale.of(train, self.missing_dbm)
        scaled = self.scale_(train.rss)
        self.mean_ = scaled.mean(axis=0)
        self.spread_ = float(np.sqrt(np.square(scaled - self.mean_)[scaled > 0].mean())) or 1.0

    def _inputs(self, rss: NDArray[np.float32]) -> NDArray[Any]:
        """Min-max scaled and then standardised, which a first layer could do as well, but learns faster so."""
        return (self.scale_(rss) - self.mean_) / np.float32(self.spread_)

    def _disturbed(self, rss: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        if self.noise_db:
            rss = rss + self.noise_db * rng.standard_normal(rss.shape, np.float32)
        if self.dropped:
            rss = np.where(rng.random(rss.shape, np.float32) < self.dropped, np.nan, rss)
        return rss

    def _learn(self, train: Scans, validation: Scans, progress: Progress) -> None:
        self._train_on(train, validation, progress)

    def _train_on(self, train: Scans, validation: Scans, progress: Progress, *, share: float = 1.0) -> None:
        """Run the training loop, for this share of the usual number of epochs."""
        rng, rows = np.random.default_rng(self.seed), training_windows(train, self.history)
        asked = validation.history(self.history)[at_most(_VALIDATION_SCANS, len(validation))]
        position, place = self._targets(train, rows)
        answers, truth = self._targets(validation, asked), validation[asked[:, -1]]

        def batch_loss(batch: NDArray[np.intp]) -> Tensor:
            inputs = self._tensor(self._inputs(self._disturbed(train.rss[rows[batch]], rng)))
            return self._loss(self.network(inputs), position[batch], place[batch])

        def validate() -> tuple[float, float]:
            outputs = self._outputs(validation, asked)
            return self._loss(outputs, *answers).item(), self._error(self._estimates(outputs), truth)

        usual = np.clip(self.default_steps / math.ceil(len(rows) / self.batch_size), *_EPOCH_LIMITS)
        curve = train_network(
            self.network,
            batch_loss,
            validate,
            examples=len(rows),
            epochs=max(1, round(share * (self.epochs or usual))),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            rng=rng,
            report=lambda done: progress(f"Training {type(self).__name__}", done),
        )
        self.training_curve_ = {name: self.training_curve_.get(name, []) + losses for name, losses in curve.items()}

    def _targets(self, scans: Scans, rows: NDArray[np.intp]) -> tuple[Tensor, Tensor]:
        """The scaled positions along each window, and the place at its end."""
        position, place = self.position_scale_(scans.position), self.places_.index_of(scans)
        return self._tensor(position[rows]), self._tensor(place[rows[:, -1]])

    @property
    def _position_outputs(self) -> int:
        return 2

    def _loss(self, outputs: Tensor, position: Tensor, place: Tensor) -> Tensor:
        if len(self.places_) == 1:
            return self._position_loss(outputs, position)
        loss = functional.cross_entropy(outputs[:, self._position_outputs :], place, ignore_index=-1, reduction="none")
        if not self._position_outputs:
            return loss.mean()
        # The logarithm makes this a likelihood too, so the two terms stay in balance on a site of any size.
        return loss.mean() + torch.log1p(self._position_loss(outputs[:, :2], position))

    def _position_loss(self, predicted: Tensor, position: Tensor) -> Tensor:
        """The mean squared error in square metres."""
        return functional.mse_loss(predicted, position[:, -1]) * self.position_scale_.unit_m**2

    def _error(self, estimates: Estimates, truth: Scans) -> float:
        """What picks the best epoch. The loss would not do, since a few confident mistakes swamp it."""
        wrong_level = (estimates.floor != truth.floor) | (estimates.building != truth.building)
        distance = np.hypot(*(estimates.position - truth.position[:, :2]).T) / self.position_scale_.unit_m
        return np.mean(distance * bool(self._position_outputs) + wrong_level + (estimates.room != truth.room))

    def _outputs(self, scans: Scans, rows: NDArray[np.intp]) -> Tensor:
        batches = (rows[start : start + self.prediction_batch] for start in range(0, len(rows), self.prediction_batch))
        network = self.network
        with torch.inference_mode():
            return torch.cat([network(self._tensor(self._inputs(scans.rss[batch]))) for batch in batches])

    def _estimates(self, outputs: Tensor) -> Estimates:
        position = self.position_scale_.to_metres(outputs[:, :2].cpu().numpy())
        if len(self.places_) == 1:
            return self.places_.by_nearest_point(position)
        odds = outputs[:, self._position_outputs :].cpu().double().softmax(dim=1).numpy()
        return self.places_.by_scores(position if self._position_outputs else odds @ self.places_.centres, odds)

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.as_tensor(values, device=best_device())


@dataclass(eq=False, kw_only=True)
class WindowNetwork(WindowLocalizer, NetworkLocalizer):
    """A network that sees the last scans of a walk."""

    def _learn(self, train: Scans, validation: Scans, progress: Progress) -> None:
        self._train_on(self._extended(train, progress), validation, progress)
