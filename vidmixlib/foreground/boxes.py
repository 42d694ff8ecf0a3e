"""Geometry of upright boxes."""

Box = tuple[float, ...]  # left, top, right, bottom


def area(box: Box) -> float:
    """Zero for a box that is inside out."""
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def gaps(a: Box, b: Box) -> tuple[float, float]:
    """The space between two boxes along x and along y; negative where they overlap."""
    return max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])


def union(a: Box, b: Box) -> Box:
    """The box round both."""
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def intersection(a: Box, b: Box) -> Box:
    """Inside out if they do not meet."""
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def pixels(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of a box and a margin round it."""
    left, top, right, bottom = box
    return (
        slice(max(round(top) - margin, 0), max(round(bottom) + margin, 0)),
        slice(max(round(left) - margin, 0), max(round(right) + margin, 0)),
    )
