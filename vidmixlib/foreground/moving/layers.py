"""The odds that each cell belongs to a subject rather than to the ground, over a window of frames.

Motion finds the subjects; their colours then tell them from what surrounds them. Each kind of evidence is
pooled along the flow, from the past and from as much of the future as the window holds.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidmixlib.alignment.kernels import square
from vidmixlib.foreground.moving.barrier import barrier
from vidmixlib.foreground.moving.blobs import without_scenery
from vidmixlib.foreground.moving.colours import colour_odds
from vidmixlib.foreground.moving.flow import pairs
from vidmixlib.foreground.moving.moment import Moment
from vidmixlib.foreground.moving.pooling import carry, fading_means, mean_of_both
from vidmixlib.foreground.moving.stamps import stamped

# The share of each kind of evidence that survives a step in time. Limbs change their motion within a few
# frames, whereas what was a subject a second ago still is.
_KEEP = {"motion": 0.5, "evidence": 0.93, "subject": 0.97, "peak": 0.8, "parallax": 0.9}
_STEADY = 0.8  # the share of its mean size that the mean parallax has when the camera travels
_STILL = 0.005  # cells a step: the least noise in a barrier
_PLAIN = 8.0  # multiples of the noise at which a barrier is half believed
_SMEAR = 9  # cells: the width over which the flow smears a subject's motion
_WEAKEST = 0.3  # the least island taken for a whole subject. Empty scenes reach 0.15, and most subjects 0.7.


class Weights(NamedTuple):
    """Nats for a unit of each kind of evidence, by the logistic regression in benchmarks/moving.py."""

    island: float  # motion that is cut off from the frame's edge
    mainland: float  # motion that is not
    gain: float
    surprise: float
    prior: float
    # The second round:
    first_round: float
    colour: float
    subject: float  # the first round's probability, pooled
    own_surprise: float  # not pooled, which sharpens outlines
    second_prior: float


WITH_FUTURE = Weights(7.54, -1.07, 3.49, 3.19, -6.29, 0.25, 1.13, 6.08, 0.52, -2.34)
WITHOUT_FUTURE = Weights(6.2, -0.27, 2.27, 0.87, -5.43, 0.8, 1.32, -0.21, 0.35, 0.83)


Memory = dict[str, np.ndarray]  # for each kind of evidence, its running sums up to the frame before a window


def log_odds(window: Sequence[Moment], count: int, memory: Memory, weights: Weights) -> list[np.ndarray]:
    """The (h, w) log odds of a subject in the first `count` moments. `memory` moves on past them."""
    steps = np.array(
        [[(step := moment.parallax).real, step.imag, abs(step)] for moment in window], np.float32
    )
    means, memory["parallax"] = fading_means(steps, count, _KEEP["parallax"], memory.get("parallax"))
    parallaxes = [complex(x, y) * (math.hypot(x, y) > _STEADY * size) for x, y, size in means.tolist()]
    return list(map(without_scenery, weigh(window, count, memory, weights, parallaxes), window, parallaxes))


def weigh(
    window: Sequence[Moment], count: int, memory: Memory, weights: Weights, parallaxes: Sequence[complex]
) -> list[np.ndarray]:
    """The same cell by cell, before whole blobs are judged. It is linear in the second round's weights."""

    def pooled(kind: str, values: list[np.ndarray]) -> list[np.ndarray]:
        past = carry(values, [moment.back for moment in window], _KEEP[kind], memory.get(kind))
        future = carry(values[::-1], [moment.forth for moment in window[::-1]], _KEEP[kind], None)
        memory[kind] = past[count - 1]
        return list(map(mean_of_both, values, past, future[::-1]))

    colours = [moment.picture.colours for moment in window]
    stamps, memory["stamps"] = stamped(colours, count, memory.get("stamps"))
    stamps = [found & moment.swept for found, moment in zip(stamps, window, strict=True)]
    motions = pooled("motion", [pairs(moment.motion) for moment in window])
    evidence = pooled(
        "evidence", [_evidence(*own, weights) for own in zip(window, motions, stamps, strict=True)]
    )

    # A slow subject is a low island, so islands are measured against the highest of these moments.
    islands = [both[..., 0] - np.median(both[::4, ::4, 0]) for both in evidence]
    peaks = np.array([[cv2.blur(island, (7, 7)).max()] for island in islands])
    peaks, memory["peak"] = fading_means(peaks, count, _KEEP["peak"], memory.get("peak"))
    first = [
        weights.island * np.minimum(island / max(peak, _WEAKEST), 1.2) + both[..., 1] + weights.prior
        for island, (peak,), both in zip(islands, peaks.tolist(), evidence, strict=True)
    ]

    chances = [0.5 + 0.5 * np.tanh(odds / 2) for odds in map(without_scenery, first, window, parallaxes)]
    subject = pooled(
        "subject", [m.neighbours.mean(chance) for m, chance in zip(window, chances, strict=True)]
    )
    colour, memory["colours"] = colour_odds(colours, chances, count, memory.get("colours"))
    return [
        weights.first_round * first[i]
        + weights.colour * colour[i]
        + weights.subject * subject[i]
        + weights.own_surprise * window[i].change[1]
        + weights.second_prior
        for i in range(count)
    ]


def _evidence(moment: Moment, pooled_motion: np.ndarray, stamps: np.ndarray, weights: Weights) -> np.ndarray:
    """(h, w, 2), pooled in space: each cell's height on an island, from 0 to 1, and the other evidence."""
    motion = pooled_motion.view(np.complex64)[..., 0]
    height = barrier(motion)
    noise = 2 * np.median(height[::4, ::4]) + _STILL
    # A smeared outline is at half of the height nearby, however fast the subject is.
    nearby = cv2.blur(cv2.dilate(height, square(_SMEAR)), (7, 7))
    island = height / (nearby + _PLAIN * noise)
    mainland = np.log(1 + np.maximum(abs(motion) - height, 0) / (2 * noise))
    gain, surprise = moment.change
    nats = weights.mainland * mainland + weights.gain * gain + weights.surprise * surprise
    island[stamps] = nats[stamps] = 0
    return cv2.merge([moment.neighbours.mean(island), moment.neighbours.mean(nats)])
