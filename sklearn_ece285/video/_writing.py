"""Encoding clips with PyAV."""

import os
from collections.abc import Iterable
from fractions import Fraction
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._extras import require
from .._parameters import Interval, validate_params
from ._frames import checked
from ._reading import FilePath

_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")
_LOSSLESS_SUFFIXES = (".mkv", ".avi")
# Close to the source to the eye, and fast enough not to hold up a separation.
_H264 = {"crf": "18", "preset": "veryfast"}
# Resampling and low-rank fits overshoot a little. More than this is a mistaken range.
_OVERSHOOT = 1.5


def _to_bytes(frame: np.ndarray, white: float | None) -> np.ndarray:
    if white is None:
        if frame.dtype == np.uint8:
            return frame
        white = 1 if frame.dtype.kind in "bf" else 255
        if frame.max() > _OVERSHOOT * white:
            raise ValueError(
                f"Frames of dtype {frame.dtype} run from 0 to {white}, but one reaches "
                f"{frame.max():g}. Give the value of white, as in white=255."
            )
    return np.rint(np.clip(frame * (255 / white), 0, 255)).astype(np.uint8)


def _add_stream(container: Any, shape: tuple[int, ...], fps: float, lossless: bool) -> Any:
    rate = Fraction(fps).limit_denominator(1001)
    height, width = shape[:2]
    if lossless:
        stream = container.add_stream("ffv1", rate)
        stream.codec_context.pix_fmt = "gray" if len(shape) == 2 else "bgr0"
    else:
        stream = container.add_stream("libx264", rate, options=dict(_H264))
        # Every player reads subsampled colour, but it needs even sides.
        stream.codec_context.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
    stream.codec_context.height, stream.codec_context.width = height, width
    return stream


@validate_params(
    {
        "path": [str, os.PathLike],
        "frames": [Iterable],
        "fps": [Interval(Real, 0.001, 1000, closed="both")],
        "white": [Interval(Real, 0, None, closed="neither"), None],
        "lossless": ["boolean"],
    },
    prefer_skip_nested_validation=True,
)
def write_video(
    path: FilePath,
    frames: Iterable[ArrayLike],
    fps: float = 25,
    *,
    white: float | None = None,
    lossless: bool = False,
) -> None:
    """Write frames as a clip. The file appears, or replaces an older one, only once it is whole.

    Parameters
    ----------
    path : str or path-like
        The file, ending in ``.mp4``, ``.mov``, ``.mkv`` or ``.avi``.
    frames : iterable of array-like of shape (height, width) or (height, width, 3)
        Grey or RGB frames. They are encoded as they come, so a generator takes no memory.
    fps : float, default=25
        Frames per second.
    white : float, default=None
        The value of white: by default 255 for integers, and 1 for floats and booleans.
    lossless : bool, default=False
        Whether to use FFV1, in a ``.mkv`` or ``.avi`` file, and not H.264.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> from sklearn_ece285.video import read_video, write_video
    >>> frames = np.random.default_rng(0).integers(256, size=(5, 31, 45, 3), dtype=np.uint8)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "clip.mkv")
    ...     write_video(path, frames, lossless=True)
    ...     np.array_equal(read_video(path), frames)
    True
    """
    av = require("av", "video")
    target = Path(path).resolve()
    suffixes = _LOSSLESS_SUFFIXES if lossless else _SUFFIXES
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in one of {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    with TemporaryDirectory(prefix=".writing-", dir=target.parent) as folder:
        draft = Path(folder, f"draft{target.suffix}")
        with av.open(str(draft), "w") as container:
            stream = None
            for frame in checked(frames):
                stream = stream or _add_stream(container, frame.shape, fps, lossless)
                pixels = np.ascontiguousarray(_to_bytes(frame, white))
                layout = "gray" if frame.ndim == 2 else "rgb24"
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, layout)))
            assert stream is not None
            container.mux(stream.encode())
        draft.replace(target)
