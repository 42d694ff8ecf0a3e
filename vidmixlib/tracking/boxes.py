"""Geometry of upright boxes."""

Box = tuple[float, ...]  # left, top, right, bottom


def area(box: Box) -> float:
    """Width times height."""
    return (box[2] - box[0]) * (box[3] - box[1])


def gaps(a: Box, b: Box) -> tuple[float, float]:
    """The space between two boxes along x and along y; negative where they overlap."""
    return max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])


def share_inside(a: Box, b: Box) -> float:
    """How much of the first box lies in the second."""
    x, y = gaps(a, b)
    return x * y / area(a) if x < 0 and y < 0 else 0.0


def union(a: Box, b: Box) -> Box:
    """The box round both."""
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
