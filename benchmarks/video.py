"""``separate_video`` beside OpenCV's background subtractors.

    python benchmarks/video.py

Each contender decodes the file with PyAV and gives a mask per frame. OpenCV's masks get our
clean-up. Its subtractors can mark shadows, so they run both with shadows dropped and with them
kept.
"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import Table, measure

from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.video import separate_video, write_video
from sklearn_ece285.video._masks import clean
from sklearn_ece285.video._reading import decode
from tests.real_data import DATA


def ours(path):
    return [np.packbits(it.mask) for it in separate_video(path)]


def opencv(create, shadows, path):
    subtractor = create(detectShadows=shadows)
    masks = (subtractor.apply(frame) == 255 for frame in decode(path, None))
    return [np.packbits(clean(mask, mask)) for mask in masks]


CONTENDERS = {
    "ours": ours,
    "KNN": partial(opencv, cv2.createBackgroundSubtractorKNN, False),
    "KNN, no shadows": partial(opencv, cv2.createBackgroundSubtractorKNN, True),
    "MOG2": partial(opencv, cv2.createBackgroundSubtractorMOG2, False),
    "MOG2, no shadows": partial(opencv, cv2.createBackgroundSubtractorMOG2, True),
}


def compare(table, case, path, moving, static, warm_up_path):
    def assess(packed):
        masks = np.unpackbits(packed, axis=1).view(bool).reshape(-1, *moving.shape[1:])
        found, false = np.sum(masks & moving), np.sum(masks & static)
        return {"F": f"{2 * found / (found + moving.sum() + false):.4f}"}

    results = {
        name: measure(partial(run, path), assess, warm_up=partial(run, warm_up_path))
        for name, run in CONTENDERS.items()
    }
    for it in results.values():
        it.quality["frames/s"] = round(len(moving) / it.seconds)
    table.add(case, results)


if __name__ == "__main__":
    table = Table("Masks of moving objects")
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.mp4"), Path(folder, "large.mp4")
        write_video(small, make_surveillance_clip(40, random_state=0).frames)
        truth = np.load(DATA / "video" / "highway_truth.npz")["truth"][:1699]
        truth[:469] = 85  # not scored
        compare(table, "highway", DATA / "video" / "highway.avi", truth == 255, truth <= 50, small)
        clip = make_surveillance_clip(40, 576, 768, random_state=0)
        write_video(large, clip.frames)
        compare(table, "generated, 40 of 768×576", large, clip.masks, ~clip.masks, small)
