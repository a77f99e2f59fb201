"""One metric on one set of aligned rows, through the same steps as `estimate`."""

from dataclasses import dataclass, replace

import numpy as np

from geinfer.arrays import BoolArray, FloatArray, IntArray
from geinfer.data.aligned import Aligned
from geinfer.data.observations import Observations
from geinfer.errors import NotEstimableError
from geinfer.estimators.binding import bind, sample_of
from geinfer.options import Options
from geinfer.records.results import Quantity
from geinfer.stats.intervals.inference import Inference, infer
from geinfer.stats.intervals.sample import Sample
from geinfer.stats.metrics.base import UNBOUNDED, Metric, weights_of
from geinfer.stats.metrics.means import Mean


@dataclass(frozen=True)
class Measure:
    """A settled metric, the rows that it reads, and the options of its estimates."""

    metric: Metric
    rows: Aligned
    options: Options

    @property
    def data(self) -> Observations:
        return self.rows.observations

    def sample(self, subset: IntArray | BoolArray | None = None) -> Sample:
        """The statistic on some of the rows. Raises `NotEstimableError` where it is undefined."""
        data = self.data if subset is None else self.data.take(subset)
        if not data.n:
            raise NotEstimableError("There are no such rows.")
        return sample_of(
            bind(self.metric, data, self.options.average_over), data, self.options.seed
        )

    def infer(self, sample: Sample, options: Options | None = None) -> Inference:
        """The intervals, with a bootstrap only where the recommended one is built on it."""
        options = options or self.options
        if sample.statistic.has_influence:
            options = replace(options, n_resamples=0)
        return infer(sample, options)

    def quantity(self, subset: IntArray, options: Options | None = None) -> Quantity:
        """The point and the recommended interval on some of the rows, or why there is none."""
        try:
            return as_quantity(self.infer(self.sample(subset), options))
        except NotEstimableError as error:
            return Quantity(point=None, note=str(error))


def as_quantity(inference: Inference) -> Quantity:
    """Of the notes, only those that bear on the recommended interval are kept."""
    notes = list(map(str, inference.notes))
    return Quantity(
        point=inference.point, interval=inference.interval, note=" ".join(notes) or None
    )


def mean_sample(
    values: FloatArray, data: Observations, bounds: tuple[float, float] = UNBOUNDED
) -> Sample:
    """The weighted mean of a value for each row, under the rows' design."""
    return sample_of(Mean.of(values.astype(np.float64), weights_of(data), bounds), data, seed=0)


def mean_quantity(
    values: FloatArray, data: Observations, bounds: tuple[float, float], confidence_level: float
) -> Quantity:
    """That mean with its recommended interval."""
    options = Options(confidence_level=confidence_level, n_resamples=0)
    return as_quantity(infer(mean_sample(values, data, bounds), options))
