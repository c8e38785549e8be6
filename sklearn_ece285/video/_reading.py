"""Decoding clips with PyAV."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._extras import require
from .._memory import require_memory
from .._parameters import Interval, validate_params

FilePath = str | os.PathLike[str]

# Whole files fall short of their stated length by a frame or two.
_SLACK_FRAMES = 2.5


class VideoInfo(NamedTuple):
    """What :func:`video_info` finds.

    Attributes
    ----------
    n_frames : int
        The frames in the file. A few of them may not decode.
    fps : float
        The mean frame rate.
    """

    n_frames: int
    fps: float


@contextmanager
def _open(path: FilePath) -> Iterator[tuple[Any, Any]]:
    """Yield the container and its video stream, and say what is wrong if decoding fails."""
    av = require("av", "video")
    # An absolute path is never taken for a URL or a protocol.
    absolute = Path(path).absolute()
    with absolute.open("rb"):
        pass
    try:
        # Before version 19, a title that is not UTF-8 stops PyAV unless it is told otherwise.
        lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
        with av.open(str(absolute), **lenient) as container:
            cover = av.stream.Disposition.attached_pic
            streams = [it for it in container.streams.video if not it.disposition & cover]
            if not streams:
                raise ValueError(f"{path} has no video stream.")
            yield container, streams[0]
    except av.FFmpegError as error:
        raise ValueError(
            f"{path} is truncated, damaged or not a video: {error.strerror}."
        ) from error


def _mean_rate(times: list[float], stream: Any) -> float:
    """The stated rate is exact if the rate is constant. Otherwise it is often the highest."""
    stated = float(stream.average_rate or stream.guessed_rate or 25)
    if len(times) < 2 or max(times) == min(times):
        return stated
    measured = (len(times) - 1) / (max(times) - min(times))
    return stated if abs(measured / stated - 1) < 0.02 else measured


def video_info(path: FilePath) -> VideoInfo:
    """Count a clip's frames and check that it is whole, without decoding it.

    Parameters
    ----------
    path : str or path-like
        The video file.

    Returns
    -------
    info : VideoInfo
        The number of frames and the frame rate.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> from sklearn_ece285.video import video_info, write_video
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "clip.mp4")
    ...     write_video(path, np.zeros((8, 48, 64), np.uint8), fps=10)
    ...     video_info(path)
    VideoInfo(n_frames=8, fps=10.0)
    """
    with _open(path) as (container, stream):
        times, reached, cut, delay = [], 0.0, False, 0.0
        for packet in container.demux():
            if not packet.size:
                continue
            cut = packet.is_corrupt
            ticks = (packet.dts if packet.pts is None else packet.pts) or 0
            reached = max(reached, float((ticks + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                times.append(float(ticks * packet.time_base))
            elif packet.stream.type == "audio":
                # The stated duration may count a packet of the sound encoder's delay.
                delay = max(delay, float((packet.duration or 0) * packet.time_base))
        n_frames, fps = len(times), _mean_rate(times, stream)
        stated = (container.duration or 0) / 1e6
        if container.format.name == "avi":
            # FFmpeg scales an AVI's duration to the bytes present, but leaves its frame count.
            stated = float(stream.frames * stream.time_base)
    if cut or not n_frames or (max(times) > 0 and reached < stated - delay - _SLACK_FRAMES / fps):
        raise ValueError(
            f"{path} is truncated: it breaks off after {n_frames} frames, at {reached:.2f} of "
            f"{max(stated, reached):.2f} seconds."
        )
    return VideoInfo(n_frames, fps)


def decode(path: FilePath, grey: bool | None) -> Iterator[np.ndarray]:
    """Yield the frames upright, as a player shows them, all at the size of the first."""
    with _open(path) as (container, stream):
        converter = require("av", "video").video.reformatter.VideoReformatter()
        target: dict[str, Any] = {}
        for frame in container.decode(stream):
            if not target:
                in_grey = frame.format.name.startswith("gray") if grey is None else grey
                layout = "gray" if in_grey else "rgb24"
                target = {"width": frame.width, "height": frame.height, "format": layout}
                turns = round(frame.rotation / 90)
            yield np.rot90(converter.reformat(frame, **target).to_ndarray(), turns).copy()
        if not target:
            raise ValueError(f"{path} is truncated or damaged: none of its frames decodes.")


@validate_params(
    {
        "path": [str, os.PathLike],
        "grey": ["boolean", None],
        "start": [Interval(Integral, 0, None, closed="left")],
        "stop": [Interval(Integral, 1, None, closed="left"), None],
        "step": [Interval(Integral, 1, None, closed="left")],
    },
    prefer_skip_nested_validation=True,
)
def read_video(
    path: FilePath,
    *,
    grey: bool | None = None,
    start: int = 0,
    stop: int | None = None,
    step: int = 1,
) -> np.ndarray:
    """Read a clip's frames into an array, upright as a player shows them.

    Parameters
    ----------
    path : str or path-like
        The video file, in any format that FFmpeg decodes.
    grey : bool, default=None
        Whether to give grey frames or RGB. By default, grey only if the file is stored so.
    start, stop, step : int, default=0, None, 1
        Which frames to keep, as in a slice.

    Returns
    -------
    frames : ndarray of shape (n_frames, height, width) or (n_frames, height, width, 3)
        The frames, as uint8.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> from sklearn_ece285.video import read_video, write_video
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "clip.mp4")
    ...     write_video(path, np.zeros((8, 48, 64, 3), np.uint8))
    ...     read_video(path, grey=True, step=2).shape
    (4, 48, 64)
    """
    n_frames = video_info(path).n_frames
    wanted = len(range(n_frames)[start:stop:step])
    frames, count = None, 0
    for frame in islice(decode(path, grey), start, start + wanted * step, step):
        if frames is None:
            advice = "Choose fewer frames, or use separate_video, which reads a few at a time."
            require_memory(wanted * frame.nbytes, f"Reading {wanted} frames of {path}", advice)
            frames = np.empty((wanted, *frame.shape), np.uint8)
        frames[count] = frame
        count += 1
    if frames is None:
        raise ValueError(f"start={start} and stop={stop} select none of {n_frames} frames.")
    return frames[:count]
