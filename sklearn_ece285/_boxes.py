"""Boxes: rows that begin with left, top, right and bottom, in pixels from the top left corner."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_COLUMNS = ("left", "top", "right", "bottom", "class", "score")
# What a table may call each of those, the likeliest first.
HEADINGS = (
    ("left(col)?|(roi)?x1|xmin",),
    ("top(row)?|(roi)?y1|ymin",),
    ("right(col)?|(roi)?x2|xmax",),
    ("bottom(row)?|(roi)?y2|ymax",),
    ("classid", "(label|category)id", "class|cls", "label|category"),
    ("score|conf(idence)?",),
)


def find_columns(names: Sequence[Any], headings: Sequence[Sequence[str]], place: str) -> list[int]:
    """Return where each heading is among a header's names, or nothing unless all are there."""
    words, found = [re.sub(r"[\W_]", "", str(name).lower()) for name in names], []
    for patterns in headings:
        ranks = ([k for k, word in enumerate(words) if re.fullmatch(it, word)] for it in patterns)
        if not (matches := next(filter(None, ranks), None)):
            return []
        found.append(matches)
    if tied := next((it for it in found if len(it) > 1), None):
        raise ValueError(f"In {place}, the columns {[names[k] for k in tied]} mean the same thing.")
    return [matches[0] for matches in found]


def check_boxes(
    boxes: Any, scene: str, columns: int = 5, size: Sequence[int] | None = None
) -> np.ndarray:
    """Return one scene's boxes as floats. They must lie within ``size``, a width and a height."""
    wanted = f"The boxes of {scene} must be rows of {columns} numbers: "
    wanted += ", ".join(_COLUMNS[:columns])
    names = list(getattr(boxes, "columns", ()))
    if names and (order := find_columns(names, HEADINGS[:columns], scene)):
        boxes = boxes[[names[k] for k in order]]
    try:
        rows = np.array(boxes, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}. {error}") from error
    if not rows.size:
        return np.empty((0, columns))
    if rows.ndim != 2 or rows.shape[1] != columns:
        raise ValueError(f"{wanted}. They have shape {rows.shape}.")
    faults = {
        "has NaN or infinity": ~np.isfinite(rows),
        "is inverted or empty: it needs left < right and top < bottom": sides(rows) <= 0,
        "has a class that is not an integer": rows[:, 4:5] != rows[:, 4:5].round(),
    }
    if size is not None:
        outside = (rows[:, :2] < 0) | (rows[:, 2:4] > size)
        faults[f"reaches outside its image, which is {size[0]} wide and {size[1]} high"] = outside
    for fault, found in faults.items():
        if found.any():
            raise ValueError(f"In {scene}, the box {rows[found.any(1)][0].tolist()} {fault}.")
    return rows


def ragged(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return one object for each scene, so that index arrays can split them."""
    return np.fromiter(arrays, dtype=object, count=len(arrays))


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:4] - boxes[:, :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:4]) / 2


def around(middles: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    """Return the boxes with these centres and sides."""
    return np.hstack([middles - lengths / 2, middles + lengths / 2])


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Return the side of a square with each box's area."""
    return np.sqrt(sides(boxes).prod(1))


def overlaps(some: np.ndarray, others: np.ndarray, *, of_smaller: bool = False) -> np.ndarray:
    """Return the area that each pair shares, over that of their union or of the smaller one."""
    a, b = some[:, None, :4], others[None, :, :4]
    common = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(common[..., 0], 0) * np.maximum(common[..., 1], 0)
    areas = sides(some).prod(1)[:, None], sides(others).prod(1)
    return shared / (np.minimum(*areas) if of_smaller else areas[0] + areas[1] - shared)


def suppress(
    boxes: np.ndarray, scores: np.ndarray, limit: float, most: int, *, of_smaller: bool = False
) -> np.ndarray:
    """Return the indices of the best boxes that overlap no better one by more than ``limit``."""
    waiting, kept = np.argsort(-scores, kind="stable"), np.empty(0, int)
    # A few at a time, so that the cost follows the boxes kept and not all pairs.
    while len(waiting) and len(kept) < most:
        next_up, waiting = np.split(waiting, [128])
        clashes = (
            overlaps(boxes[next_up], boxes[np.r_[next_up, kept]], of_smaller=of_smaller) > limit
        )
        alive = np.count_nonzero(clashes[:, len(next_up) :], axis=1) == 0
        for k in range(len(next_up)):
            if alive[k]:
                alive[k + 1 :] &= ~clashes[k + 1 :, k]
        kept = np.r_[kept, next_up[alive]]
    return kept[:most]
