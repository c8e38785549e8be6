"""SignCNNClassifier beside plain Keras and stock scikeras, on GTSRB.

    python benchmarks/network.py                      # everything: about 90 minutes on two cores
    python benchmarks/network.py four predict --seeds 0
    python benchmarks/network.py gtsrb --only ours float32

The harness forks, so only the contenders' processes import TensorFlow.
"""

import argparse
import gc
import statistics
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from harness import Measurement, Table, _memory_mb, measure
from joblib.externals.loky import get_reusable_executor
from PIL import Image
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold

from sklearn_ece285 import ImageResizer, SignCNNClassifier
from sklearn_ece285.datasets import load_image_folder
from tests.real_data import DATA, packed

FOUR = [1, 14, 35, 39]
LARGER = {"filters": (32, 64, 128), "epochs": 15}
GRID = {"filters": [(16, 32), (16, 32, 64)], "dense_units": [(64,), (128,)]}


@cache
def gtsrb(four=False):
    """Return shuffled training images, labels and groups, then test images and labels."""
    (X, y), (X_test, y_test) = packed("gtsrb32", "train"), packed("gtsrb32", "test")
    classes = FOUR if four else range(43)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(y, classes)))
    tested = np.isin(y_test, classes)
    y, y_test = np.searchsorted(classes, y[rows]), np.searchsorted(classes, y_test[tested])
    return X[rows], y, packed("gtsrb32_groups")[rows], X_test[tested], y_test


def load_libraries():
    """Keep TensorFlow's import and numba's start out of the times, but not our tracing."""
    SignCNNClassifier((1,), epochs=1).fit(np.arange(32).reshape(2, 4, 4), [0, 1])
    import scikeras.wrappers  # noqa: F401


def plain_model(n_classes, filters=(16, 32, 64), dense_units=(128,)):
    import keras
    from keras import layers

    model = keras.Sequential([keras.Input((32, 32, 3))])
    for count in filters:
        model.add(layers.Conv2D(count, 3, padding="same", activation="relu"))
        model.add(layers.Conv2D(count, 3, padding="same", activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    for units in dense_units:
        model.add(layers.Dense(units, activation="relu"))
    model.add(layers.Dense(n_classes, activation="softmax"))
    model.compile(keras.optimizers.Adam(1e-3), "categorical_crossentropy", metrics=["accuracy"])
    return model


def scaled(X):
    return X / np.float32(255)


def stock_scikeras(n_classes, epochs=30):
    from scikeras.wrappers import KerasClassifier

    return KerasClassifier(
        partial(plain_model, n_classes),
        loss="categorical_crossentropy",
        filters=(16, 32, 64),
        dense_units=(128,),
        epochs=epochs,
        batch_size=32,
        validation_split=0.2,
        verbose=0,
    )


def fit_ours(X, y, seed, **settings):
    return SignCNNClassifier(random_state=seed, **settings).fit(X, y).predict


def fit_keras(X, y, seed):
    import keras

    keras.utils.set_random_seed(seed)
    model = plain_model(y.max() + 1)
    targets = keras.utils.to_categorical(y)
    model.fit(scaled(X), targets, batch_size=32, epochs=30, validation_split=0.2, verbose=0)
    return lambda X: model.predict(scaled(X), verbose=0).argmax(1)


def training(options, title, contenders, four=False, count=None):
    X, y, _, X_test, y_test = gtsrb(four)
    table, scores = Table(title), {}
    for seed in options.seeds:
        results = {
            name: measure(
                partial(fit, X[:count], y[:count], seed),
                lambda predict: {"accuracy": float(np.mean(predict(X_test) == y_test))},
                warm_up=load_libraries,
                limit=options.limit,
            )
            for name, fit in contenders.items()
            if not options.only or name in options.only
        }
        table.add(f"seed {seed}", results)
        for name, it in results.items():
            scores.setdefault(name, []).append(it.quality.get("accuracy", np.nan))
    for name, accuracies in scores.items():
        print(f"{name}: mean accuracy {statistics.mean(accuracies):.3%}")
    table.summarise()


def larger(options):
    X, y, _, X_test, y_test = gtsrb()

    def fit(seed):
        seeds = 2 * seed, 2 * seed + 1
        networks = [(str(it), SignCNNClassifier(random_state=it, **LARGER)) for it in seeds]
        return VotingClassifier(networks, voting="soft", n_jobs=2).fit(X, y)

    def assess(pair):
        get_reusable_executor().shutdown()  # the harness would leave its workers behind
        alone = [f"{it.score(X_test, y_test):.5f}" for it in pair.estimators_]
        return {"accuracy": pair.score(X_test, y_test), "alone": ",".join(alone)}

    table = Table("Two wider networks that vote")
    for seed in options.seeds:
        table.add(
            f"seed {seed}", {"ours": measure(partial(fit, seed), assess, limit=options.limit)}
        )


def predict(_):
    X, y, _, X_test, _ = gtsrb()
    ready = {}

    def prepare(name, images):
        load_libraries()
        if name == "scikeras":
            wrapper = stock_scikeras(43, epochs=1).fit(scaled(X[:2000]), y[:2000])
            ready["call"] = lambda: wrapper.predict(scaled(images))
        elif name == "ours":
            network = SignCNNClassifier(epochs=1).fit(X[:2000], y[:2000])
            ready["call"] = lambda: network.predict(images)
        else:
            model, batch_size = plain_model(43), int(name.split()[-1])
            ready["call"] = lambda: model.predict(scaled(images), batch_size, verbose=0).argmax(1)
        ready["call"]()

    table = Table("Prediction")
    peers = {1: ["scikeras"], 10_000: ["keras, batch 32", "keras, batch 256"]}
    for count, names in peers.items():
        results = {
            name: measure(
                lambda: ready["call"](), warm_up=partial(prepare, name, X_test[:count]), budget=2
            )
            for name in ["ours", *names]
        }
        table.add(f"{count} image(s)", results)


def grid(options):
    X, y, groups, *_ = gtsrb(four=True)

    def search(estimator, images):
        folds = StratifiedGroupKFold(3)
        found = GridSearchCV(estimator, GRID, cv=folds, refit=False, error_score="raise")
        return found.fit(images, y, groups=groups).cv_results_["mean_test_score"]

    runs = {
        "ours": lambda: search(SignCNNClassifier(random_state=0), X),
        "scikeras": lambda: search(stock_scikeras(4), scaled(X)),
    }
    results = {
        name: measure(
            run,
            lambda scores: {"best": float(scores.max()), "mean": float(scores.mean())},
            warm_up=load_libraries,
            limit=options.limit,
        )
        for name, run in runs.items()
        if not options.only or name in options.only
    }
    Table("Grid of 4 architectures and 3 folds, four classes").add("4,500 images", results)


def memory(_):
    X, y, *_ = gtsrb(four=True)

    def thirty(fit):
        resident = []
        for k in range(30):
            fit(GRID["filters"][k % 2], X[:256], y[:256]).predict(scaled(X[:64]))
            gc.collect()
            resident.append(_memory_mb("VmRSS"))
        return {f"MB after {k}": round(resident[k - 1]) for k in (5, 10, 20, 30)}

    fits = {
        "ours": lambda filters, X, y: SignCNNClassifier(filters, epochs=1).fit(scaled(X), y),
        "scikeras": lambda filters, X, y: (
            stock_scikeras(4, epochs=1).set_params(filters=filters).fit(scaled(X), y)
        ),
    }
    results = {
        name: measure(partial(thirty, fit), dict, warm_up=load_libraries)
        for name, fit in fits.items()
    }
    Table("Thirty fits of one epoch").add("256 images", results)


def folder(_):
    root = DATA / "signs4"

    def loop():
        files = sorted(root.glob("*/*.png"))
        return np.stack([Image.open(file).convert("RGB").resize((32, 32)) for file in files])

    def with_keras():
        import keras

        batches = keras.utils.image_dataset_from_directory(root, image_size=(32, 32), verbose=False)
        return np.concatenate([images for images, _ in batches])

    runs = {
        "ours": lambda: ImageResizer().fit_transform(load_image_folder(root).images),
        "pillow loop": loop,
        "keras": with_keras,
    }
    results = {name: measure(run, warm_up=run, budget=1.5) for name, run in runs.items()}
    Table("Reading and resizing a folder").add("4,500 images", results)


def first_call(_):
    data = "import numpy as np; X = np.random.rand(64, 32, 32, 3); y = np.arange(64) % 4\n"
    scripts = {
        "ours": "import sklearn_ece285 as e; e.SignCNNClassifier(epochs=1).fit(X, y).predict(X)",
        "scikeras": "from network import stock_scikeras as C; C(4, 1).fit(X, y).predict(X)",
    }
    results = {}
    for name, script in scripts.items():
        start = time.perf_counter()
        command = [sys.executable, "-c", data + script]
        subprocess.run(command, check=True, capture_output=True, cwd=Path(__file__).parent)
        results[name] = Measurement(time.perf_counter() - start)
    Table("A new process: import, one epoch, predict").add("64 images", results)


DEFAULTS = {"ours": fit_ours, "float32": partial(fit_ours, precision="float32"), "keras": fit_keras}
PARTS = {
    "gtsrb": partial(training, title="43 classes", contenders=DEFAULTS),
    "four": partial(training, title="Four classes", contenders=DEFAULTS, four=True),
    "few": partial(training, title="200 images", contenders=DEFAULTS, four=True, count=200),
    "larger": larger,
    "predict": predict,
    "grid": grid,
    "memory": memory,
    "folder": folder,
    "first": first_call,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", help="the contenders to train")
    parser.add_argument("--limit", type=float, default=7200, help="seconds allowed to each")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        PARTS[part](options)
