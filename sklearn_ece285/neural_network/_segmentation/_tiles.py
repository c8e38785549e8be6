"""A segmenter's logits for images of any size, in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import groupby, tee

import numpy as np

from ..._threads import row_blocks
from .._network import Network
from ._hourglass import Hourglass

# Small images go together, up to this many pixels.
_BATCH_PIXELS = 2**18
# A longer side is cut into tiles of this one, or of a few times the network's reach.
_TILE = 768

Place = tuple[slice, slice]


def _spans(length: int, reach: int, stride: int) -> list[tuple[slice, slice, slice]]:
    """Return what is read, the part of it that is kept, and where that goes."""
    step = max(_TILE // stride * stride, 4 * reach)
    if length <= step + 2 * reach:
        return [(slice(None),) * 3]
    firsts = ((start, max(start - reach, 0)) for start in range(0, length, step))
    return [
        (
            slice(first, start + step + reach),
            slice(start - first, start - first + step),
            slice(start, start + step),
        )
        for start, first in firsts
    ]


def logits(
    network: Network, images: Sequence[np.ndarray]
) -> Iterator[tuple[int, Place, np.ndarray]]:
    """Yield an image's index, a place in it, and the logits there, which are those of one pass."""
    shape = network.blueprint
    assert isinstance(shape, Hourglass)

    def jobs() -> Iterator[tuple[list[int], tuple[Place, ...]]]:
        for (height, width), run in groupby(range(len(images)), lambda k: images[k].shape[:2]):
            alike = list(run)
            down, across = (_spans(side, shape.reach, shape.stride) for side in (height, width))
            for block in row_blocks(len(alike), _BATCH_PIXELS // (height * width)):
                for rows in down:
                    for columns in across:
                        yield alike[block], tuple(zip(rows, columns, strict=True))

    fed, done = tee(jobs())
    batches = (np.array([images[k][read] for k in ks], np.float32) for ks, (read, *_) in fed)
    for (indices, (_, kept, place)), outputs in zip(done, network.each(batches), strict=True):
        for index, output in zip(indices, outputs, strict=True):
            yield index, place, output[kept]
