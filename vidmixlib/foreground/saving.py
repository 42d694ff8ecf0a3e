"""A model's state as named arrays, and back."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.foreground.background import COUNT, VARIANCE
from vidmixlib.foreground.model import Model

VERSION = 2
_PARTS = ("background", "object_colours", "absorption", "steadier", "lighting", "shadows", "clutter")
_MIXTURE = ("counts", "means", "covariances")
_LARGEST = 1e12  # far above any real value, and far enough below overflow


def to_arrays(model: Model) -> dict[str, Any]:
    """Everything that later masks depend on."""
    arrays = {key: getattr(owner, name) for key, owner, name in _fields(model)}
    arrays["pose"] = np.array(model.steadier.pose, complex)
    return arrays | {
        f"object_colours.{name}": getattr(model.object_colours.mixture, name) for name in _MIXTURE
    }


def from_arrays(arrays: Mapping[str, np.ndarray], shape: tuple[int, int], without: Collection[str]) -> Model:
    """Raises KeyError or ValueError unless every array fits, since the compiled loops check no bounds."""
    if "palette.table" in arrays:
        arrays = _from_version_1(arrays)
    if arrays["model.mask"].shape != shape:
        raise ValueError("the model is not of the frames' size")
    model = Model(np.zeros((*shape, 3), np.uint8), without)
    for key, owner, name in list(_fields(model)):
        blank, stored = np.asarray(getattr(owner, name)), arrays[key]
        if (stored.shape, stored.dtype) != (blank.shape, blank.dtype) or not (abs(stored) < _LARGEST).all():
            raise ValueError(f"{key} does not fit")
        setattr(owner, name, np.ascontiguousarray(stored) if stored.ndim else stored.item())
    model.object_colours.restore(*(arrays[f"object_colours.{name}"] for name in _MIXTURE))
    state = model.background.state
    positive = (state[:, 0, COUNT] > 0).all() and (model.lighting.exposure > 0).all()
    if (
        not positive
        or (state[:, :, VARIANCE:] < 0).any()
        or model.object_colours.mixture.means.shape[1:] != (3,)
    ):
        raise ValueError("the mixtures are not valid")
    model.steadier.refer_to(model.steadier.reference)
    model.steadier.pose = pose = Pose(*map(complex, arrays["pose"]))
    if not (0.1 < abs(pose.scale) < 10 and abs(pose.shift) < _LARGEST):
        raise ValueError("the pose is not valid")
    return model


def _from_version_1(stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Two parts had other names, and the pose was an affine map from the background to the frame."""
    arrays = {
        key.replace("palette.", "object_colours.").replace("transfer.", "absorption."): array
        for key, array in stored.items()
    }
    (a, b, x), (c, d, y) = stored["steadier.last"].tolist()
    middle = centre(stored["model.mask"].shape)
    moved = complex(a, c) * middle.real + complex(b, d) * middle.imag + complex(x, y) - middle
    pose = Pose(complex(a + d, c - b) / 2, moved).inverse()
    return arrays | {"pose": np.array(pose), "steadier.misfit": np.array(0.0)}


def _fields(model: Model) -> Iterator[tuple[str, object, str]]:
    """The key, owner and name of every public array or number in the model and its parts."""
    for part, owner in {"model": model, **{part: getattr(model, part) for part in _PARTS}}.items():
        for name, value in vars(owner).items():
            if isinstance(value, (np.ndarray, int, float)) and not name.startswith("_"):
                yield f"{part}.{name}", owner, name
