"""A frame turned into an old print that lies on a table, and is photographed there at a slant."""

import cv2
import numpy as np


def faded_print(frame, seed, part=0.7, degrees=0.0):
    """RGB uint8. It shows `part` of the frame's width and height, and is turned by `degrees`."""
    rng = np.random.default_rng(seed)
    height, width = (round(side * part) for side in frame.shape[:2])
    top, left = (rng.integers(spare + 1) for spare in np.subtract(frame.shape[:2], (height, width)))
    kept = cv2.resize(frame[top : top + height, left : left + width], (720, round(720 * height / width)))
    colour = rng.uniform(0, 0.6)
    faded = colour * kept + (1 - colour) * kept.mean(2, keepdims=True)
    faded = (faded / 255) ** rng.uniform(0.6, 1.3) * rng.uniform(90, 160) + [85, 70, 45]
    paper = cv2.copyMakeBorder(faded, 24, 24, 24, 24, cv2.BORDER_CONSTANT, value=(240, 235, 225))
    corners = np.array([0, 1, 1 + 1j, 1j])
    corners = corners.real * paper.shape[1] + 1j * corners.imag * paper.shape[0]
    placed = (
        corners - corners.mean() + rng.uniform(-1, 1, (4, 2)) * np.array(paper.shape[1::-1]) / 9 @ [1, 1j]
    )
    placed *= np.exp(1j * np.radians(degrees))
    placed -= placed.real.min() - 60 + 1j * (placed.imag.min() - 60)
    slant = cv2.getPerspectiveTransform(*(np.float32([z.real, z.imag]).T.copy() for z in (corners, placed)))
    size = round(placed.real.max()) + 60, round(placed.imag.max()) + 60
    photo = cv2.warpPerspective(paper, slant, size, borderValue=(105, 70, 50))
    photo = cv2.GaussianBlur(photo, (0, 0), 1.2) + rng.normal(0, 3, (*photo.shape[:2], 1))
    return photo.clip(0, 255).astype(np.uint8)
