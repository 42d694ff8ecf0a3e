"""A model's state as named arrays, and back."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from vidmixlib.foreground.background import COUNT, VARIANCE
from vidmixlib.foreground.model import Model

_PARTS = ("background", "palette", "transfer", "steadier", "lighting", "shadows", "clutter")
_MIXTURE = ("counts", "means", "covariances")
_LARGEST = 1e12  # far above any real value, and far enough below overflow


def to_arrays(model: Model) -> dict[str, Any]:
    """Everything that later masks depend on."""
    arrays = {key: getattr(owner, name) for key, owner, name in _fields(model)}
    return arrays | {f"palette.{name}": getattr(model.palette.mixture, name) for name in _MIXTURE}


def from_arrays(arrays: Mapping[str, np.ndarray], shape: tuple[int, int], without: Collection[str]) -> Model:
    """Raises KeyError or ValueError unless every array fits, since the compiled loops check no bounds."""
    if arrays["model.mask"].shape != shape:
        raise ValueError("the model is not of the frames' size")
    model = Model(np.zeros((*shape, 3), np.uint8), without)
    for key, owner, name in list(_fields(model)):
        blank, stored = np.asarray(getattr(owner, name)), arrays[key]
        if (stored.shape, stored.dtype) != (blank.shape, blank.dtype) or not (abs(stored) < _LARGEST).all():
            raise ValueError(f"{key} does not fit")
        setattr(owner, name, np.ascontiguousarray(stored) if stored.ndim else stored.item())
    model.palette.restore(*(arrays[f"palette.{name}"] for name in _MIXTURE))
    state = model.background.state
    positive = (state[:, 0, COUNT] > 0).all() and (model.lighting.exposure > 0).all()
    if not positive or (state[:, :, VARIANCE:] < 0).any() or model.palette.mixture.means.shape[1:] != (3,):
        raise ValueError("the mixtures are not valid")
    model.steadier.refer_to(model.steadier.reference)
    model.pose = None if np.array_equal(model.steadier.last, np.eye(2, 3)) else model.steadier.last
    return model


def _fields(model: Model) -> Iterator[tuple[str, object, str]]:
    """The key, owner and name of every public array or number in the model and its parts."""
    for part, owner in {"model": model, **{part: getattr(model, part) for part in _PARTS}}.items():
        for name, value in vars(owner).items():
            if isinstance(value, (np.ndarray, int, float)) and not name.startswith("_"):
                yield f"{part}.{name}", owner, name
