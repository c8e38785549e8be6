"""The command that turns a clip into frame, background and foreground side by side."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import Separation, separate_video, video_info, write_video


def _side_by_side(parts: Separation) -> np.ndarray:
    """The foreground is the masked frame, on grey so that both dark and light objects show."""
    mask = parts.mask if parts.frame.ndim == 2 else parts.mask[:, :, None]
    panels = np.hstack([parts.frame, parts.background, np.where(mask, parts.frame, np.uint8(128))])
    # With even sides, the clip is in the form that every player reads.
    odd = [(0, side % 2) for side in panels.shape[:2]]
    return np.pad(panels, odd + [(0, 0)] * (panels.ndim - 2), mode="edge")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, on ``sys.argv`` by default."""
    parser = argparse.ArgumentParser(
        prog="python -m sklearn_ece285.video",
        description="Write a fixed camera's clip, its background and its foreground side by side.",
    )
    parser.add_argument("clip", type=Path, help="the video to separate")
    parser.add_argument("output", type=Path, help="the video to write: .mp4, .mov, .mkv or .avi")
    parser.add_argument("--window", type=int, help="frames that share a background (default: 300)")
    parser.add_argument(
        "--threshold", type=float, help="grey levels that an object differs by (default: estimated)"
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress bar")
    options = parser.parse_args(arguments)
    try:
        if options.output.exists() and options.output.samefile(options.clip):
            raise ValueError("The output would replace the clip. Give it another name.")
        separations = separate_video(
            options.clip,
            window="auto" if options.window is None else options.window,
            threshold="auto" if options.threshold is None else options.threshold,
            verbose=not options.quiet,
        )
        write_video(options.output, map(_side_by_side, separations), video_info(options.clip).fps)
    except (ImportError, MemoryError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
