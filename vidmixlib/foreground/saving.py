"""A model's state as named arrays, and back."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from vidmixlib.alignment.kernels import F
from vidmixlib.alignment.poses import Pose, centre
from vidmixlib.foreground.additions.ghosts import ARRIVED
from vidmixlib.foreground.additions.lighting import TILT, Lighting
from vidmixlib.foreground.background import COUNT, VARIANCE
from vidmixlib.foreground.model import Model

VERSION = 2
_PARTS = (
    "background",
    "object_colours",
    "absorption",
    "ghosts",
    "steadier",
    "lighting",
    "shadows",
    "clutter",
)
_MIXTURE = ("counts", "means", "covariances")
_LARGEST = 1e12  # far above any real value, and far enough below overflow


def to_arrays(model: Model) -> dict[str, Any]:
    """Everything that later masks depend on."""
    arrays = {key: getattr(owner, name) for key, owner, name in _fields(model)}
    arrays |= {f"object_colours.{name}": getattr(model.object_colours.mixture, name) for name in _MIXTURE}
    return arrays | {"pose": np.array(model.steadier.pose, complex)}


def from_arrays(arrays: Mapping[str, np.ndarray], shape: tuple[int, int], without: Collection[str]) -> Model:
    """Raises KeyError or ValueError unless every array fits, since the compiled loops check no bounds."""
    if arrays["model.mask"].shape != shape:
        raise ValueError("the model is not of the frames' size")
    if "palette.table" in arrays:
        arrays = _from_version_1(arrays, shape)
    model = Model(np.zeros((3, *shape), F), without)
    model.lighting = _lighting(shape, arrays["lighting.gain"].shape)
    for key, owner, name in list(_fields(model)):
        blank, stored = np.asarray(getattr(owner, name)), arrays[key]
        if (stored.shape, stored.dtype) != (blank.shape, blank.dtype) or not (abs(stored) < _LARGEST).all():
            raise ValueError(f"{key} does not fit")
        setattr(owner, name, np.ascontiguousarray(stored) if stored.ndim else stored.item())
    model.object_colours.restore(*(arrays[f"object_colours.{name}"] for name in _MIXTURE))
    model.steadier.pose = Pose(*map(complex, arrays["pose"]))
    if not _is_valid(model):
        raise ValueError("the mixtures, the light or the pose are not valid")
    model.steadier.refer_to(model.steadier.reference)
    return model


def _lighting(shape: tuple[int, int], grid: tuple[int, ...]) -> Lighting:
    """A model keeps the grid that it was saved with."""
    if len(grid) != 2 or not (0 < grid[0] <= shape[0] and 0 < grid[1] <= shape[1]):
        raise ValueError("the light's grid does not fit")
    return Lighting(shape, grid)


def _is_valid(model: Model) -> bool:
    state, light, (scale, shift) = model.background.state, model.lighting, model.steadier.pose
    positive = state[:, 0, COUNT], light.field[:TILT], light.noted[:TILT], light.gain, light.familiar
    return (
        all((values > 1 / _LARGEST).all() for values in (*positive, 1 - abs(light.field[TILT])))
        and bool((abs(light.noted[TILT]) < 1).all() and (state[:, :, VARIANCE:] >= 0).all())
        and model.object_colours.mixture.means.shape[1:] == (3,)
        and 0.1 < abs(scale) < 10
        and abs(shift) < _LARGEST
    )


def _from_version_1(stored: Mapping[str, np.ndarray], shape: tuple[int, int]) -> dict[str, Any]:
    """Two parts had other names, the pose was an affine map from the background's pixels to the frame's, and
    the frame was the background times an exposure for each channel and one coarse field."""
    arrays = {
        key.replace("palette.", "object_colours.").replace("transfer.", "absorption."): array
        for key, array in stored.items()
    }
    (a, b, x), (c, d, y) = stored["steadier.last"].tolist()
    middle = centre(shape)
    moved = complex(a, c) * middle.real + complex(b, d) * middle.imag + complex(x, y) - middle
    arrays["pose"] = np.array(Pose(complex(a + d, c - b) / 2, moved).inverse())
    light = _lighting(shape, stored["lighting.field"].shape)
    for field, prefix in ((light.field, "lighting."), (light.noted, "lighting.noted_")):
        with np.errstate(all="ignore"):  # a damaged file fails `_is_valid`
            field[:TILT] = 1 / (stored[prefix + "exposure"].reshape(3, 1, 1) * stored[prefix + "field"])
    light.gain = light.familiar = light.field[:TILT].mean(0)
    arrays |= {f"lighting.{name}": array.copy() for name, array in vars(light).items()}
    return arrays | {
        "ghosts.credit": F(ARRIVED) * ((stored["model.changed"] > 0) & (stored["transfer.suspicion"] <= 0)),
        "steadier.misfit": np.array(0.0),
    }


def _fields(model: Model) -> Iterator[tuple[str, object, str]]:
    """The key, owner and name of every public array or number in the model and its parts."""
    for part, owner in {"model": model, **{part: getattr(model, part) for part in _PARTS}}.items():
        for name, value in vars(owner).items():
            if isinstance(value, (np.ndarray, int, float)) and not name.startswith("_"):
                yield f"{part}.{name}", owner, name
