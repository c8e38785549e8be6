"""Run all three estimators, print their scores and save pictures. Nothing is downloaded."""

import argparse
from itertools import islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import ConfusionMatrixDisplay, f1_score
from sklearn.model_selection import StratifiedGroupKFold, train_test_split
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import HingeLossSVC, ImageResizer, RobustPCA, SignCNNClassifier
from sklearn_ece285.datasets import (
    load_image_folder,
    make_road_signs,
    make_spiral,
    make_surveillance_clip,
)
from sklearn_ece285.plotting import MarginDisplay, SeparationDisplay, TrainingHistoryDisplay
from sklearn_ece285.video import separate_video


def margins():
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    model = HingeLossSVC().fit(X, y)
    print(
        f"HingeLossSVC: {model.score(X_test, y_test):.1%} right on held-out breast-cancer data, "
        f"within {model.dual_gap_:.0e} of the optimum"
    )
    X, y = make_spiral(random_state=0)
    yield (
        "margin",
        MarginDisplay.from_estimator(HingeLossSVC(10, kernel="rbf", gamma=10).fit(X, y), X, y),
    )


def drawn_clip():
    clip = make_surveillance_clip(grey=True, random_state=0)
    model = RobustPCA(noise="auto").fit(clip.frames.reshape(len(clip.frames), -1))
    score = f1_score(clip.masks.ravel(), abs(model.sparse_.ravel()) > 10)
    print(
        f"RobustPCA: a background of rank {model.rank_}, and the moving pixels with F = {score:.2f}"
    )
    yield "background", SeparationDisplay.from_estimator(model, clip.frames, index=50)


def own_clip(path):
    shares, busiest = [], None
    for separation in islice(separate_video(path), 300):
        shares.append(separation.mask.mean())
        busiest = separation if shares[-1] == max(shares) else busiest
    print(f"RobustPCA: {np.mean(shares):.1%} of the pixels move in the first {len(shares)} frames")
    yield "background", SeparationDisplay.from_separations([busiest])


def signs(path):
    data = (
        load_image_folder(path, size=32)
        if path
        else make_road_signs(800, size=None, random_state=0)
    )
    X, y = data.images, data.target_names[data.target]
    train, test = next(
        StratifiedGroupKFold(5, shuffle=True, random_state=0).split(X, y, data.groups)
    )
    model = make_pipeline(ImageResizer(32), SignCNNClassifier(random_state=0, verbose=1))
    model.fit(X[train], y[train])
    print(f"SignCNNClassifier: {model.score(X[test], y[test]):.1%} right on held-out images")
    yield "training", TrainingHistoryDisplay.from_estimator(model)
    yield (
        "confusion",
        ConfusionMatrixDisplay.from_estimator(model, X[test], y[test], xticks_rotation=90),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, help="a folder with a folder of images per class")
    parser.add_argument("--clip", type=Path, help="a video from a fixed camera")
    parser.add_argument("--out", type=Path, default="quickstart-output", help="for the pictures")
    options = parser.parse_args()
    for path in (options.images, options.clip):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    plt.switch_backend("agg")
    plt.rcParams["text.parse_math"] = False  # a folder's name is text, even with $ in it
    options.out.mkdir(parents=True, exist_ok=True)
    clip = own_clip(options.clip) if options.clip else drawn_clip()
    for job in (margins(), clip, signs(options.images)):
        for name, display in job:
            display.figure_.savefig(options.out / f"{name}.png", bbox_inches="tight")
    print(f"The pictures are in {options.out}")


if __name__ == "__main__":
    main()
