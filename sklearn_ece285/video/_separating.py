"""Background and foreground of a clip of any length, a window of frames at a time."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._memory import require_memory
from .._parameters import Interval, StrOptions, validate_params
from .._progress import progress
from . import _masks
from ._background import KEY_FRAMES, fit_background, spread_over
from ._frames import checked
from ._reading import FilePath, decode, video_info

# An automatic window is ten seconds or so of video, or as much as fits in these bytes.
_WINDOW_FRAMES, _WINDOW_BYTES = 300, 2**29
# The model and the work on a frame, in bytes for each of a frame's values.
_WORKING_BYTES = 80
# The objects' contrast is judged from this many frames of a window.
_CONTRAST_FRAMES = 12


class Separation(NamedTuple):
    """One frame, taken apart.

    Attributes
    ----------
    frame : ndarray of shape (height, width) or (height, width, 3)
        The frame.
    background : ndarray of the same shape
        The scene without what moves in it: uint8 for a uint8 frame, and float32 otherwise.
    foreground : ndarray of the same shape
        ``frame − background``: int16 for a uint8 frame, and float32 otherwise.
    mask : ndarray of shape (height, width)
        True on moving objects.
    """

    frame: np.ndarray
    background: np.ndarray
    foreground: np.ndarray
    mask: np.ndarray


def _window_length(frame: np.ndarray, window: int | str, total: int | None) -> int:
    affordable = max(min(_WINDOW_BYTES // frame.nbytes, _WINDOW_FRAMES), KEY_FRAMES // 2)
    length = affordable if window == "auto" else int(window)
    held = min(length, total or length)
    require_memory(
        held * frame.nbytes + _WORKING_BYTES * frame.size,
        f"A window of {held} frames of {frame.shape[1]}×{frame.shape[0]} pixels",
        "Choose a shorter window or smaller frames.",
    )
    return length


def _windows(
    frames: Iterable[np.ndarray], window: int | str, total: int | None
) -> Iterator[tuple[Sequence[np.ndarray], int]]:
    """Yield windows, and how many of their frames are new. The last reaches back to be full."""
    held: deque[np.ndarray] = deque()
    length = new = 0
    for frame in frames:
        length = length or _window_length(frame, window, total)
        if len(held) == length:
            held.popleft()
        # A caller's generator may fill the same array again.
        held.append(frame.copy())
        new += 1
        if new == length:
            yield held, new
            new = 0
    if new:
        yield held, new


def _separate_window(
    frames: Sequence[np.ndarray], new: int, threshold: float | str
) -> Iterator[Separation]:
    model = fit_background(frames)
    shape = frames[0].shape

    def parts(index: int) -> tuple[np.ndarray, np.ndarray]:
        frame, background = frames[index], model[index].reshape(shape)
        if frame.dtype != np.uint8:
            return background, np.subtract(frame, background, dtype=np.float32)
        background = np.rint(background, out=background).clip(0, 255, background).astype(np.uint8)
        return background, np.subtract(frame, background, dtype=np.int16)

    level: np.ndarray | float
    if threshold == "auto":
        examples = (parts(index)[1] for index in spread_over(len(frames), _CONTRAST_FRAMES))
        level = _masks.choose_threshold(model.noise.reshape(shape), model.span, examples)
    else:
        level = float(threshold)
    for index in range(len(frames) - new, len(frames)):
        background, foreground = parts(index)
        # The last window may use this frame again, and the caller may draw on the copy.
        yield Separation(
            frames[index].copy(), background, foreground, _masks.mask(foreground, level)
        )


@validate_params(
    {
        "path_or_frames": [str, os.PathLike, Iterable],
        "window": [Interval(Integral, 3, None, closed="left"), StrOptions({"auto"})],
        "threshold": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
        "verbose": ["verbose"],
    },
    prefer_skip_nested_validation=True,
)
def separate_video(
    path_or_frames: FilePath | Iterable[ArrayLike],
    *,
    window: int | str = "auto",
    threshold: float | str = "auto",
    verbose: int = 0,
) -> Iterator[Separation]:
    """Separate the moving objects in a fixed camera's clip from their background.

    Only one window of frames is held at a time, so the clip may be of any length.

    Parameters
    ----------
    path_or_frames : str, path-like or iterable of array-like
        A video file, or grey or RGB frames of shape (height, width) or (height, width, 3).
    window : int or "auto", default="auto"
        How many frames share a model of the background. What stays in place for half of them is
        background. "auto" is 300, or as many as fit in 512 MiB but at least 30.
    threshold : float or "auto", default="auto"
        How far a pixel of an object must differ from the background, in the frames' units; part
        of the object must differ twice as much. "auto" sets it for each pixel and window, from
        the pixel's noise and the objects' contrast.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    separations : iterator of Separation
        For each frame, in order: ``frame``, ``background``, ``foreground`` and ``mask``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.datasets import make_surveillance_clip
    >>> from sklearn_ece285.video import separate_video
    >>> clip = make_surveillance_clip(40, random_state=0)
    >>> masks = np.array([it.mask for it in separate_video(clip.frames)])
    >>> bool(np.mean(masks == clip.masks) > 0.99)
    True
    """
    frames: Iterable[ArrayLike]
    total: int | None
    if isinstance(path_or_frames, str | os.PathLike):
        total, frames = video_info(path_or_frames).n_frames, decode(path_or_frames, None)
    else:
        frames = path_or_frames
        total = len(frames) if isinstance(frames, Sized) else None

    def separations() -> Iterator[Separation]:
        with progress(verbose, "Separating", total, unit="frame") as advance:
            for held, new in _windows(checked(frames), window, total):
                for separation in _separate_window(held, new, threshold):
                    advance()
                    yield separation

    return separations()
