"""Statistics of a series (chain, draw), after Vehtari et al., Bayesian Analysis 16, 667 (2021).

Long series are reduced first, so that the cost is a few passes and little memory.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from anneal.core.protocols import Floats

type Series = NDArray[Any]

RESOLUTION = 2**14  # values left after reducing: about 3% of noise in tau against 2 ms
MIN_LENGTH = 512  # values left of each chain, however many chains there are
MIN_OUTLIER = 10.0  # standard deviations: a series with no value beyond them has a light tail
TAIL_LIMITS = (0.04, 0.7), (0.005, 0.5)  # fractions of the draws, and their largest shapes
STAY_RESOLUTION = 2**20  # values searched for long stays: brief ones unseen against 10 ms


def entry(series: Series, at: tuple[int, ...]) -> Series:
    """The series of one entry of an observable that is an array."""
    index: Any = (slice(None), slice(None), *at)
    return np.asarray(series[index])


def reduction(series: Series) -> int:
    """The factor by which to shorten the chains before the costlier statistics."""
    return math.ceil(series.size / max(RESOLUTION, len(series) * MIN_LENGTH))


def block_means(series: Series, length: int) -> Floats:
    """The means of blocks of `length` draws. Those left over at the start are dropped."""
    chains, draws = series.shape
    blocks = series[:, draws % length :].reshape(chains, -1, length)
    sums: Floats = np.einsum("cbd->cb", blocks, dtype=float)
    return sums / length


def thinned(series: Series) -> Series:
    """Few enough draws to sort quickly; all of a short series."""
    return series[:, :: 2 * reduction(series) - 1]


def halves(series: Series) -> Series:
    """Each half of a chain as a chain of its own, so that a drift shows as a disagreement."""
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, -half:]])


def autocovariance(series: Floats) -> Floats:
    """The covariance at each lag about each chain's own mean, averaged over the chains."""
    draws = series.shape[1]
    size = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(series - series.mean(axis=1, keepdims=True), size)
    power = np.mean(spectrum.real**2 + spectrum.imag**2, axis=0)
    covariance: Floats = fft.irfft(power, size)[:draws] / draws
    return covariance


def autocorrelation(series: Floats) -> tuple[Floats, float]:
    """ρ at each lag, and the variance. Chains that disagree keep ρ from falling to zero."""
    chains, draws = series.shape
    covariance = autocovariance(series)
    variance = covariance[0] + (series.mean(axis=1).var(ddof=1) if chains > 1 else 0.0)
    if variance == 0:
        return np.zeros(draws), 0.0
    rho = 1 - (covariance[0] * draws / (draws - 1) - covariance) / variance
    rho[0] = 1.0
    return rho, float(variance)


def integrated_time(series: Floats) -> float:
    """τ = 1 + 2Σρ of a series with unit variance, by Geyer's initial monotone sequence."""
    length = reduction(series)
    rho, variance = autocorrelation(halves(block_means(series, length)))
    pairs = rho[:-1:2] + rho[1::2]
    positive = int(np.argmin(np.append(pairs, 0.0) > 0))
    tau = 2 * np.minimum.accumulate(pairs[:positive]).sum() - 1
    tau += rho[2 * positive : 2 * positive + 1].clip(min=0).sum()
    if length > 1:
        tau *= length * variance  # blocking leaves the variance of the mean as it is
    return max(float(tau), 1 / math.log10(series.size))


def split_rhat(series: Floats) -> float:
    """The rank-normalized split R-hat: the worse of those for the centre and for the spread."""
    split = halves(thinned(series))
    folded = np.abs(split - np.median(split))
    return max(_rhat(_normal_scores(split)), _rhat(_normal_scores(folded)))


def drift(series: Floats, tau: float) -> float:
    """By how many standard errors the first tenth of a standardized series is off (Geweke)."""
    chains, draws = series.shape
    early = max(draws // 10, 1)
    error = math.sqrt(tau / chains * (1 / early - 1 / draws))
    return float(series[:, :early].mean()) / error


def is_falling(series: Series) -> bool:
    """Whether the mean falls from each eighth to the next, as by chance once in 40,320."""
    eighths = block_means(series, max(series.shape[1] // 8, 1)).mean(axis=0)
    return len(eighths) >= 8 and bool(np.all(np.diff(eighths) < 0))


def skewness(series: Floats, tau: float) -> float:
    """The skewness of the mean of a centred series, from blocks that are nearly independent.

    It is 1/√k where k rare events decide the mean, and stays large under a heavy tail.
    """
    length = min(math.ceil(2 * tau), series.shape[1])
    blocks = block_means(series, max(length, reduction(series))).ravel()
    squares = blocks**2
    cubes = (squares * blocks).sum()  # a dot product would round by BLAS's number of threads
    return float(cubes / squares.sum() ** 1.5) if squares.any() else 0.0


def has_heavy_tail(series: Floats) -> bool:
    """Whether a standardized series falls off like a power law with no finite variance.

    Hill's estimate of the tail's shape must be large at two depths, since a rare second mode
    raises only the first.
    """
    if max(series.max(), -series.min()) < MIN_OUTLIER:
        return False
    values = series[:, :: math.ceil(series.size / STAY_RESOLUTION)].ravel()
    distances = np.sort(abs(values - np.median(thinned(series))))
    for fraction, max_shape in TAIL_LIMITS:
        tail = distances[-max(round(fraction * distances.size), 8) :]
        if tail[0] <= 0 or np.log(tail / tail[0]).mean() <= max_shape:
            return False
    return True


def longest_stay(series: Floats) -> tuple[int, float]:
    """The most draws that a chain spent on one side of the median, and how unusual that is.

    Under a single time scale, the longest stay is about m ln(N/m) for N draws, half of which are
    in stays of up to m. The second number is the stay in that unit, on the side where it is larger.
    """
    every = math.ceil(series.size / STAY_RESOLUTION)
    above = series[:, ::every] > np.median(thinned(series))
    turns = np.ones_like(above)
    turns[:, 1:] = above[:, 1:] != above[:, :-1]
    starts = np.flatnonzero(turns)
    lengths, sides = np.diff(starts, append=above.size), above.ravel()[starts]
    worst = 0, 0.0
    for stays in lengths[sides], lengths[~sides]:
        if stays.size:
            draws = np.cumsum(np.bincount(stays, weights=stays))
            typical, longest = int(draws.searchsorted(draws[-1] / 2)), len(draws) - 1
            if (ratio := longest / (typical * math.log1p(above.size / typical))) > worst[1]:
                worst = every * longest, ratio
    return worst


def _rhat(series: Floats) -> float:
    draws = series.shape[1]
    within, between = series.var(axis=1, ddof=1).mean(), series.mean(axis=1).var(ddof=1)
    if not np.ptp(series, axis=1).any():
        return math.inf if np.ptp(series) else 1.0
    return math.sqrt((draws - 1) / draws + between / within)


def _normal_scores(series: Floats) -> Floats:
    """Each value replaced by the normal quantile of its rank; ties share their mean rank."""
    order = np.argsort(series, axis=None)
    ordered = series.ravel()[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    scores = np.empty(series.size)
    scores[order] = _quantiles(series.size)[edges[:-1] + edges[1:] - 1].repeat(np.diff(edges))
    return scores.reshape(series.shape)


@functools.lru_cache(maxsize=2)
def _quantiles(count: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, ... `count`."""
    scores: Floats = special.ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    return scores
