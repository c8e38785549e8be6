"""SignDetector on GTSDB, and FCNSegmenter on the highway clip.

    python benchmarks/scenes.py [detector] [segmenter] [--seeds ...] [--only ...]

The harness forks, so only the contenders' processes import TensorFlow.
"""

import argparse
import time
from functools import cache, partial

import numpy as np
from harness import Table, measure
from network import load_libraries
from sklearn.frozen import FrozenEstimator

from sklearn_ece285 import FCNSegmenter, SignCNNClassifier, SignDetector
from sklearn_ece285._boxes import overlaps
from sklearn_ece285.datasets import load_gtsdb
from sklearn_ece285.metrics import average_precisions
from sklearn_ece285.video import read_video
from tests.real_data import DATA, packed

N_TRAINING_SCENES = 160


def detector(options):
    data = load_gtsdb(DATA / "scenes")
    X, X_test = np.split(data.images, [N_TRAINING_SCENES])
    y, y_test = np.split(data.boxes, [N_TRAINING_SCENES])
    crops = packed("gtsrb32", "train")

    def fit(seed, search, frozen=True):
        names = (
            FrozenEstimator(SignCNNClassifier(random_state=seed).fit(*crops)) if frozen else None
        )
        return SignDetector(names, search=search, random_state=seed).fit(X, y)

    def assess(model):
        found, seconds = [], []
        for scene in X_test:
            start = time.perf_counter()
            found += model.predict([scene])
            seconds.append(time.perf_counter() - start)
        each = average_precisions(y_test, found, categories=data.categories)
        named = [
            boxes[shares.argmax(), 4] == sign[4]
            for true, boxes in zip(y_test, found, strict=True)
            for sign, shares in zip(true, overlaps(true, boxes), strict=True)
            if shares.max(initial=0) >= 0.5
        ]
        return {
            "mAP": f"{np.mean(list(each.values())):.3f}",
            **{name: f"{value:.3f}" for name, value in each.items()},
            "found": f"{len(named)}/{sum(map(len, y_test))}",
            "false": sum(map(len, found)) - len(named),
            "named rightly": sum(named),
            "s/scene": f"{np.mean(seconds):.3f}",
            "slowest": f"{max(seconds):.3f}",
        }

    table = Table("Training the classifier and the detector")
    contenders = {
        "sliding_window": partial(fit, search="sliding_window"),
        "proposals": partial(fit, search="proposals"),
        "scenes_alone": partial(fit, search="sliding_window", frozen=False),
    }
    run(table, contenders, assess, options)


def run(table, contenders, assess, options):
    for seed in options.seeds:
        results = {
            name: measure(partial(fit, seed), assess, warm_up=load_libraries, limit=1800)
            for name, fit in contenders.items()
            if not options.only or name in options.only
        }
        table.add(f"seed {seed}", results)


@cache
def highway():
    """Return 200 frames before index 1100 and their labels, then those from 1200 on."""
    frames = read_video(DATA / "video" / "highway.avi")
    truth = np.load(DATA / "video" / "highway_truth.npz")["truth"][: len(frames)]
    truth[truth == 50] = 0  # shadow
    taught = np.linspace(469, 1099, 200).astype(int)
    return frames[taught], truth[taught], frames[1200:], truth[1200:]


def fit_segmenter(seed, **settings):
    X, y, *_ = highway()
    model = FCNSegmenter(ignore_label=[85, 170], random_state=seed, **settings).fit(X, y)
    return lambda frames: model.predict(frames) == 255


def fit_keras(seed, epochs=8):
    """A small U-Net as a user would write it, with as many levels, filters and epochs."""
    import keras
    from keras import layers

    def conv(values, filters):
        values = layers.Conv2D(filters, 3, padding="same", use_bias=False)(values)
        return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(values))

    keras.utils.set_random_seed(seed)
    pixels, finer = keras.Input((240, 320, 3)), []
    values, (*levels, deepest) = layers.Rescaling(1 / 255)(pixels), FCNSegmenter().filters
    for filters in levels:
        finer.append(conv(values, filters))
        values = layers.MaxPooling2D()(finer[-1])
    values = conv(values, deepest)
    for fine in reversed(finer):
        values = layers.Conv2DTranspose(fine.shape[-1], 2, 2)(values)
        values = conv(layers.Concatenate()([values, fine]), fine.shape[-1])
    model = keras.Model(pixels, layers.Conv2D(2, 1, activation="softmax")(values))
    model.compile("adam", "sparse_categorical_crossentropy")
    X, y, *_ = highway()
    weights = np.isin(y, [0, 255]).astype(np.float32)
    model.fit(X, y // 255, sample_weight=weights, batch_size=4, epochs=epochs, verbose=0)
    return lambda frames: model.predict(frames, 4, verbose=0)[..., 1] > 0.5


def segmenter(options):
    *_, frames, truth = highway()

    def assess(predict):
        start = time.perf_counter()
        moving = predict(frames)
        seconds = time.perf_counter() - start
        found, false = np.sum(moving & (truth == 255)), np.sum(moving & (truth == 0))
        measure = 2 * found / (found + np.sum(truth == 255) + false)
        return {"F": f"{measure:.4f}", "ms/frame": f"{1e3 * seconds / len(frames):.1f}"}

    modes = "transpose", "nearest", "bed_of_nails", "max_unpool"
    contenders = {mode: partial(fit_segmenter, upsampling=mode) for mode in modes}
    run(Table("Training the segmenter"), contenders | {"keras": fit_keras}, assess, options)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (detector, segmenter)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--only", nargs="+", help="the contenders to train")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options)
