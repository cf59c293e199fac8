"""A mean with an error bar that counts autocorrelation, and a verdict on that error bar."""

import dataclasses
import math
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from anneal.core.protocols import Floats
from anneal.sampling import statistics
from anneal.sampling.statistics import Series, entry

# Each limit trades intervals that miss the truth against good runs that are marked as doubtful.
MIN_DRAWS = 8
MIN_ESS = 200
MIN_TIMES = 50  # autocorrelation times in each chain
MAX_RHAT = 1.02
MAX_DRIFT = 4.0  # standard errors
MAX_SKEW = 0.2  # of the mean: that of 25 rare events
WIDENING = 3.0  # of the error by skew, since a run that missed a tail also misjudges its spread
MAX_STAY = 3.0  # times the longest that a single time scale explains
HARMLESS_STAY = 0.1  # of √(τN): two deviations out, such a stay moves the mean by 0.2 errors
FAR_RHAT = 1.2  # beyond what a run that is merely short would show

_NUMBERS = ("value", "error", "tau", "ess", "rhat", "reliable")
FROZEN = (
    "it never changed, so a rare value may be unseen or the chains frozen; raise draws, or use "
    "temper"
)


class UnreliableWarning(UserWarning):
    """An error bar cannot be trusted."""


@dataclass(frozen=True)
class Estimate:
    """An expectation value. For an observable that is an array, each field is an array.

    Attributes
    ----------
    value, error
        The mean and its Monte Carlo standard error, which is not the spread of the distribution.
    tau, ess
        The integrated autocorrelation time 1 + 2Σρ in kept draws, and chains · draws / `tau`.
    rhat
        The rank-normalized split R-hat, which is near 1 when the chains agree.
    reliable, doubt
        Whether the error bar passed every check; if not, the reason and the way out.
    """

    value: Any
    error: Any
    tau: Any
    ess: Any
    rhat: Any
    reliable: Any
    doubt: str = dataclasses.field(default="", repr=False)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The interval that holds the true expectation value with probability `level`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, got {level!r}.")
        reach = float(special.ndtri((1 + level) / 2)) * self.error
        return self.value - reach, self.value + reach

    def doubted(self, doubt: str) -> Estimate:
        """The same, not reliable if there is any `doubt`."""
        if not doubt:
            return self
        return dataclasses.replace(self, reliable=self.reliable & False, doubt=doubt)

    def __getitem__(self, index: Any) -> Estimate:
        part = Estimate(*(getattr(self, name)[index] for name in _NUMBERS))
        return part if np.all(part.reliable) else part.doubted(self.doubt)

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        pairs = zip(np.ravel(self.value), np.ravel(self.error), strict=True)
        text = ", ".join(
            f"{value:{spec}} ± {error:{spec}}" if spec else " ± ".join(rounded(value, error))
            for value, error in pairs
        )
        text = f"[{text}]" if np.ndim(self.value) else text
        return text if np.all(self.reliable) else f"{text} (not reliable)"

    def __str__(self) -> str:
        return format(self)


def rounded(value: float, error: float) -> tuple[str, str]:
    """`value` and `error` as text, down to the second digit of the error."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.10g}", f"{error:g}"
    last = math.floor(math.log10(error)) - 1
    first = math.floor(math.log10(max(abs(value), error)))
    if -5 <= first <= 9 and last >= -12:
        return f"{value:.{max(-last, 0)}f}", f"{error:.{max(-last, 0)}f}"
    return f"{value:.{min(first - last, 16)}e}", f"{error:.1e}"


def warn(subject: str, doubt: str) -> None:
    """Warn at the user's own line, if there is any `doubt`."""
    if doubt:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("anneal."):
            level, frame = level + 1, frame.f_back
        warnings.warn(f"{subject} is not reliable: {doubt}.", UnreliableWarning, stacklevel=level)


def mean_of(series: Series, *, constant: bool = False) -> Estimate:
    """The mean of a series (chain, draw, ...). If it may be `constant`, that is not a fault."""
    if series.ndim > 2:
        shape = series.shape[2:]
        parts = [mean_of(entry(series, at), constant=constant) for at in np.ndindex(shape)]
        return stacked(parts, shape)
    if series.shape[1] < MIN_DRAWS:
        return _unknown(series, "there are too few draws; raise draws or time_limit")
    scaled = series.astype(float, order="C")
    low, high = float(scaled.min()), float(scaled.max())
    if not math.isfinite(high - low):
        return _unknown(series, "it is NaN or infinite in some draws")
    if low == high:
        exact = Estimate(low, 0.0, 1.0, float(series.size), 1.0, True)
        # The rule of three: a change of 1 that n draws never saw has a probability below 3 / n.
        frozen = Estimate(low, 3 / series.size, math.inf, 0.0, math.nan, False, FROZEN)
        return exact if constant else frozen

    rhat = statistics.split_rhat(scaled)
    # Scaling comes first, so that nothing overflows or drowns in an offset.
    scaled -= low
    scaled /= high - low
    centre = float(scaled.mean())
    scaled -= centre
    deviation = math.sqrt(np.einsum("cd,cd->", scaled, scaled) / (scaled.size - 1))  # not in BLAS
    scaled /= deviation
    tau = statistics.integrated_time(scaled)
    ess, skew = series.size / tau, statistics.skewness(scaled, tau)
    error = deviation / math.sqrt(ess) * math.hypot(1, WIDENING * skew)
    doubt = _doubt(scaled, tau, rhat, skew)
    return Estimate(
        low + (high - low) * centre, (high - low) * error, tau, ess, rhat, not doubt, doubt
    )


def function_of_means(
    function: Callable[..., Any], columns: Sequence[Series], *, constant: bool = False
) -> Estimate:
    """``function(*means)`` with its jackknife error.

    Leaving out one draw moves the result in proportion to that draw's distance from the means.
    These pseudo-values are a series like any other, and so their autocorrelation is counted.
    """
    if columns[0].shape[1] < MIN_DRAWS or not all(np.isfinite(c).all() for c in columns):
        return mean_of(np.full(columns[0].shape, math.nan))
    means = np.array([column.mean(dtype=float) for column in columns])
    pseudo_values = np.zeros(columns[0].shape)
    for index, column in enumerate(columns):
        if spread := float(column.max()) - float(column.min()):
            shift = np.zeros_like(means)
            shift[index] = max(spread / column.size, 1e-9 * abs(means[index]))
            slope = (function(*means + shift) - function(*means - shift)) / (2 * shift[index])
            pseudo_values += slope * (column - means[index])
    return dataclasses.replace(
        mean_of(pseudo_values, constant=constant), value=float(function(*means))
    )


def stacked(parts: Sequence[Estimate], shape: tuple[int, ...]) -> Estimate:
    """One estimate of arrays from an estimate for each entry."""
    arrays = {name: np.reshape([getattr(part, name) for part in parts], shape) for name in _NUMBERS}
    return Estimate(**arrays, doubt=next((part.doubt for part in parts if part.doubt), ""))


UNKNOWN = Estimate(math.nan, math.nan, math.nan, 0.0, math.nan, False, "it was not measured")


def _unknown(series: Series, doubt: str) -> Estimate:
    with np.errstate(all="ignore"):
        value = float(series.sum(dtype=float) / np.float64(series.size))
    return Estimate(value, math.nan, math.nan, 0.0, math.nan, False, doubt)


def _doubt(scaled: Floats, tau: float, rhat: float, skew: float) -> str:
    """The first check that a standardized series fails, and what to do about it."""
    draws = scaled.shape[1]
    if abs(statistics.drift(scaled, tau)) > MAX_DRIFT:
        return "the first draws differ from the rest; raise warmup"
    short = draws < MIN_TIMES * tau or scaled.size < MIN_ESS * tau
    if rhat > (FAR_RHAT if short else MAX_RHAT):
        return f"the chains disagree (R-hat {rhat:.3g}); raise draws, or use temper for far modes"
    if short:
        return f"{draws} draws are too few for an autocorrelation time of {tau:.3g}; raise draws"
    if statistics.has_heavy_tail(scaled):
        return "its tail is so heavy that the mean may not exist; estimate a bounded function of it"
    if abs(skew) > MAX_SKEW:
        return "a few rare excursions decide it; raise draws"
    stay, unusual = statistics.longest_stay(scaled)
    if unusual > MAX_STAY and stay > HARMLESS_STAY * math.sqrt(tau * scaled.size):
        return f"a chain was trapped for {stay} draws, and more traps may lie unseen; raise draws"
    return ""
