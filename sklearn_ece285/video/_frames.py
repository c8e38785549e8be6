"""What a sequence of frames must be."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike


def checked(frames: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Yield the frames as arrays, if they are finite grey or RGB images of one shape and type."""
    first = None
    shape: tuple[int, ...] = getattr(frames, "shape", ())
    if len(shape) == 3 and shape[2] == 3:
        raise ValueError(f"The frames have shape {shape}, that of one RGB frame. Put it in a list.")
    for index, frame in enumerate(map(np.asarray, frames)):
        if frame.ndim == 3 and frame.shape[2] == 1:
            frame = frame[:, :, 0]
        if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)) or not frame.size:
            raise ValueError(
                f"Frame {index} has shape {frame.shape}, but a frame must have shape "
                "(height, width) or (height, width, 3)."
            )
        if frame.dtype.kind not in "buif":
            raise ValueError(f"Frame {index} has dtype {frame.dtype}, but must hold real numbers.")
        first = first or (frame.shape, frame.dtype.name)
        if (frame.shape, frame.dtype.name) != first:
            raise ValueError(
                f"Frame {index} has shape {frame.shape} and dtype {frame.dtype}, but the first "
                f"has shape {first[0]} and dtype {first[1]}."
            )
        if frame.dtype.kind == "f" and not np.isfinite(frame).all():
            raise ValueError(f"Frame {index} contains NaN or infinity.")
        yield frame
    if first is None:
        raise ValueError("There are no frames.")
