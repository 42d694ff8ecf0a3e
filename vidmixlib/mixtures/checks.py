"""Turn what a caller gave into clean arrays, or say which component is wrong."""

from numbers import Integral
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidmixlib.errors import InputError

_ASYMMETRY = 1e-5  # in units of correlation: allows for a covariance that was computed in float32
_SMALLEST_VARIANCE = np.finfo(float).tiny  # anything smaller has no finite reciprocal to speak of


def as_floats(values: Any, name: str, item: str = "component") -> np.ndarray:
    """A float64 copy of `values`."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name}: {item} {_first_misfit(values)} has a mismatched shape") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array.astype(float, order="C")


def _first_misfit(rows: Any) -> int:
    """The first row that is ragged itself, or else the first that lacks the commonest shape."""
    shapes = []
    for index, row in enumerate(rows):
        try:
            shapes.append(np.shape(row))
        except ValueError:
            return index
    usual = mode(shapes)
    return [shape == usual for shape in shapes].index(False)


def whole_number(value: Any, name: str, least: int) -> int:
    """`value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def generator(seed: Any) -> np.random.Generator:
    """NumPy's generator for a seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number from 0, a Generator or None, not {seed!r}") from None


def refuse(faults: np.ndarray, problem: str, item: str = "component") -> None:
    """Name the first item, along the first axis, that has any fault."""
    if faults.any():
        raise InputError(f"{item} {np.argwhere(faults)[0, 0]} {problem}")


def parameters(
    weights: ArrayLike, means: ArrayLike, covariances: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Checked copies: weights (K,), means (K, d) and covariances (K, d) or (K, d, d)."""
    weights = as_floats(weights, "weights")
    means, covariances = as_floats(means, "means"), as_floats(covariances, "covariances")
    means, covariances = (array[:, None] if array.ndim == 1 else array for array in (means, covariances))
    _check_shapes(weights, means, covariances)
    for name, array in (("weight", weights), ("mean", means), ("covariance", covariances)):
        refuse(~np.isfinite(array), f"has NaN or infinity in its {name}")
    refuse(weights < 0, "has a negative weight")
    with np.errstate(over="ignore"):
        if not 0 < weights.sum() < np.inf:
            raise InputError(f"the weights must have a positive, finite sum, not {weights.sum()}")
    variances = covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)
    refuse(variances < _SMALLEST_VARIANCE, "has a covariance that is not positive definite")
    return weights, means, covariances if covariances.ndim == 2 else _symmetric(covariances, variances)


def _check_shapes(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> None:
    if weights.ndim != 1 or not weights.size:
        raise InputError(f"weights must have shape (K,) with at least one component, not {weights.shape}")
    if means.ndim != 2 or not means.shape[1]:
        raise InputError(f"means must have shape (K, d), not {means.shape}")
    if covariances.ndim not in (2, 3):
        raise InputError(f"covariances must have shape (K, d) or (K, d, d), not {covariances.shape}")
    counts = len(weights), len(means), len(covariances)
    if min(counts) != max(counts):
        found = "{} weights, {} means and {} covariances".format(*counts)
        raise InputError(f"component {min(counts)} is incomplete: there are {found}")
    if set(covariances.shape[1:]) != {means.shape[1]}:
        raise InputError(
            f"component 0 has a mean of dimension {means.shape[1]} "
            f"but a covariance of shape {covariances.shape[1:]}, as do any others"
        )


def _symmetric(covariances: np.ndarray, variances: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(variances)
    skew = covariances.mT - covariances
    allowed = _ASYMMETRY * deviations[:, :, None] * deviations[:, None]
    refuse(np.abs(skew) > allowed, "has a covariance that is not symmetric, so not positive definite")
    return np.where(skew == 0, covariances, 0.5 * covariances + 0.5 * covariances.mT)


def is_indefinite(covariance: np.ndarray) -> bool:
    """Whether a symmetric matrix has no Cholesky factor."""
    try:
        np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return True
    return False
