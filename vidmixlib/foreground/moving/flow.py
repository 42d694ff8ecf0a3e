"""Two explanations of how one frame becomes another: the camera's motion alone, or each pixel's own.

Points and motions are complex numbers, x + iy, in cells: the pixels of a picture halved for the model.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import F
from vidmixlib.alignment.poses import Pose
from vidmixlib.foreground.scaling import halve

_SPACING = 8  # cells between the points that vote on the camera's motion
_GUESSES, _REFITS = 50, 3
_FLOW_NOISE = 0.05  # cells: the flow is no better than this
_GRAIN = 2.0  # grey levels that noise and compression always leave unexplained
_FLAT = 2.0  # squared grey levels a cell: the gradient at which the flow is half believed
_MISMATCH = 20.0  # grey levels: a cell that changes by more along its flow may have been covered
_BLANK = 0.5  # grey levels of detail that count as none
_CUT = 0.45  # correlation of detail along the flow: under 0.3 across cuts, and over 0.65 in the wildest shots


class Picture(NamedTuple):
    """A frame as the model sees it."""

    grey: np.ndarray  # (2h, 2w) uint8
    colours: np.ndarray  # (h, w, 3) float32 luma and chroma, the chroma doubled

    @classmethod
    def of(cls, rgb: np.ndarray) -> "Picture":
        colours = cv2.cvtColor(halve(rgb), cv2.COLOR_RGB2YCrCb).astype(F)
        grey = cv2.cvtColor(rgb[: 2 * len(colours), : 2 * colours.shape[1]], cv2.COLOR_RGB2GRAY)
        return cls(grey, cv2.transform(colours, np.diag(F([1, 2, 2]))))


class Link(NamedTuple):
    """Where each cell of one picture is in another. The arrays are (h, w)."""

    flow: np.ndarray  # complex64
    residual: np.ndarray  # complex64: the part of the flow that is not the camera's
    surprise: np.ndarray  # log of the error left by the camera's motion, against its usual size
    gain: np.ndarray  # log of that error against the error left by the flow
    trust: np.ndarray  # from 0 to 1: whether the flow leads to the same thing
    pose: Pose  # the camera's motion, as nearly as a pose can give it
    parallax: complex  # by how much the ground at the foot of the frame outruns that at its head


def link(picture: Picture, other: Picture) -> Link:
    """Follow `picture` into `other`."""
    flow = dense_flow(picture.grey, other.grey)
    camera = camera_flow(flow)
    height, width = flow.shape
    places = cells(flow.shape) + camera
    seen = cv2.inRange(pairs(places), (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0
    own_error = distance(pull(other.colours, flow), picture.colours)
    camera_error = np.where(seen, distance(pull(other.colours, camera), picture.colours), own_error)
    usual = 2 * np.median(camera_error[::4, ::4]) + _GRAIN
    camera_near, own_near = (cv2.blur(error, (3, 3)) + _GRAIN for error in (camera_error, own_error))
    return Link(
        flow,
        (flow - camera) * seen,
        np.log(1 + camera_error / usual),
        np.log(camera_near / own_near),
        np.exp(-0.5 * (own_error / _MISMATCH) ** 2),
        *_linear_part(camera),
    )


def is_cut(picture: Picture, other: Picture, flow: np.ndarray) -> bool:
    """Whether even the flow fails to bring two pictures' detail together. Two blank pictures are alike."""
    lumas = picture.colours[..., 0].copy(), pull(other.colours[..., 0].copy(), flow)
    details = np.array([(cv2.blur(luma, (2, 2)) - cv2.blur(luma, (6, 6))).ravel() for luma in lumas])
    covariance = details @ details.T / flow.size + _BLANK**2
    return bool(covariance[0, 1] < _CUT * np.sqrt(covariance[0, 0] * covariance[1, 1]))


def supported(motion: np.ndarray, picture: Picture) -> np.ndarray:
    """The part of a motion that the picture can show: none on a blank wall, and none along a straight edge.

    This is Wiener's estimate S (S + c)^-1 v, where S is the structure tensor.
    """
    luma = picture.colours[..., 0].copy()
    across, down = cv2.Sobel(luma, -1, 1, 0, scale=1 / 8), cv2.Sobel(luma, -1, 0, 1, scale=1 / 8)
    xx, xy, yy = (
        cv2.blur(product, (5, 5)) for product in (across**2 + _FLAT, across * down, down**2 + _FLAT)
    )
    x, y = cv2.split(pairs(motion))
    factor = _FLAT / (xx * yy - xy * xy)
    return cv2.merge([x - factor * (yy * x - xy * y), y - factor * (xx * y - xy * x)]).view(np.complex64)[
        ..., 0
    ]


def camera_flow(flow: np.ndarray) -> np.ndarray:
    """The quadratic field that most of an (h, w) flow follows, as a plane or any turning camera gives.

    The best of some affine guesses is refitted with Geman and McClure's weights. Votes count for more towards
    the frame's edge, because people put their subject in the middle.
    """
    terms, votes, trios, solvers = _ballot(flow.shape)
    voters = np.s_[_SPACING // 2 :: _SPACING, _SPACING // 2 :: _SPACING]
    basis, seen = terms[voters].reshape(-1, 6), flow[voters].ravel()
    guesses = (solvers @ seen[trios, None])[..., 0] @ basis[:, :3].T
    errors = abs(guesses - seen) ** 2
    error = errors[(np.log(errors + F(_FLOW_NOISE**2)) @ votes).argmin()]
    for _ in range(_REFITS):
        order = error.argsort()
        usual = error[order[votes[order].cumsum().searchsorted(votes.sum() / 2)]]
        weighted = basis.T * (votes / (1 + error / (2 * usual + 1e-4)) ** 2)
        coefficients = np.linalg.solve(weighted @ basis + 1e-4 * np.eye(6), weighted @ seen)
        error = abs(basis @ coefficients - seen) ** 2
    field = terms.reshape(-1, 6) @ pairs(coefficients.astype(np.complex64))
    return field.view(np.complex64).reshape(flow.shape)


def pull(image: np.ndarray, flow: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """What each cell finds in an (h, w, ...) image at the end of its flow."""
    return cv2.remap(image, pairs(cells(flow.shape) + flow), None, cv2.INTER_LINEAR, borderMode=border)


def distance(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(h, w) Euclidean distances between two (h, w, 3) pictures."""
    difference = colours - others
    return np.sqrt(cv2.transform(difference * difference, np.ones((1, 3), F)))


def pairs(points: np.ndarray) -> np.ndarray:
    """A complex64 array as (..., 2) float32, sharing its memory."""
    return points[..., None].view(F)


@cache
def cells(shape: tuple[int, ...]) -> np.ndarray:
    """(h, w) complex64: each cell's own place."""
    return (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]).astype(np.complex64)


def dense_flow(grey: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Dense inverse search (Kroeger et al. 2016), down to the size of a cell."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setGradientDescentIterations(12)
    search.setVariationalRefinementIterations(3)
    flow = search.calc(grey, other, None)  # type: ignore[call-overload]
    return cv2.resize(flow, None, fx=0.5, fy=0.5).view(np.complex64)[..., 0] * F(0.5)


@cache
def _ballot(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The (h, w, 6) quadratic terms; each voter's weight; trios of voters, and what fits a plane to each."""
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1], dtype=F), np.linspace(-1, 1, shape[0], dtype=F))
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)
    basis = terms[_SPACING // 2 :: _SPACING, _SPACING // 2 :: _SPACING].reshape(-1, 6)
    votes = np.maximum(basis[:, 3], basis[:, 5]) + F(0.1)
    trios = np.random.default_rng(0).choice(len(votes), (_GUESSES, 3), p=votes / votes.sum())
    return terms, votes, trios, np.linalg.pinv(basis[trios, :3])


def _linear_part(camera: np.ndarray) -> tuple[Pose, complex]:
    """A pose and a parallax. Of a flow a + b z + c conj(z), a turn or a zoom gives only a and b."""
    points, flow = (
        field[::_SPACING, ::_SPACING].ravel().astype(complex) for field in (cells(camera.shape), camera)
    )
    terms = np.array([np.ones_like(points), points, points.conj()])
    _, _, c = np.linalg.solve(terms.conj() @ terms.T, terms.conj() @ flow)
    centred = points - points.mean()
    b = complex(np.vdot(centred, flow) / np.vdot(centred, centred))
    return Pose(1 + b, complex(flow.mean() - b * points.mean())), complex(-2j * c * len(camera))
