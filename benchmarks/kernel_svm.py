"""The kernel HingeLossSVC beside scikit-learn-intelex and SVC.

python benchmarks/kernel_svm.py [--parts fit agreement ...] [--sets a9a ...] [--limit SECONDS]
"""

import argparse

import numpy as np
from harness import Table, measure
from scipy import sparse
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from svm_data import generated, load, sample

from sklearn_ece285 import HingeLossSVC
from tests.oracles.margin import recomputed_gap

SETS = ["svmguide1", "usps", "letter", "ijcnn1", "a9a", "gtsrb10k"]
POLYNOMIAL_SETS = ("svmguide1", "usps")


def intelex(**options):
    from sklearnex.svm import SVC  # its threads do not survive a fork

    return SVC(**options)


MAKERS = {"HingeLossSVC": HingeLossSVC, "intelex": intelex, "SVC": SVC}


def dense(name):
    """Both peers are quicker on dense input."""
    X, y = load(name)
    X = X.toarray() if sparse.issparse(X) else X
    return scale(X) if name == "svmguide1" else X, y


def cases(options):
    for name in options.sets:
        X, y = dense(name)
        for kernel in ("rbf", "poly") if name in POLYNOMIAL_SETS else ("rbf",):
            for C in options.C:
                yield f"{name} {kernel} C={C:g}", X, y, {"kernel": kernel, "C": C}


def timed_fit(name, X, y, settings, limit):
    def warm_up():
        MAKERS[name](**settings).fit(*sample(X, y, 300))

    def assess(model):
        return {"support": len(model.support_)}

    return measure(
        lambda: MAKERS[name](**settings).fit(X, y), assess, warm_up=warm_up, limit=limit, budget=0.3
    )


def fit(options):
    for dtype in (np.float64, np.float32):
        table = Table(f"Fit, {dtype.__name__}")
        for case, X, y, settings in cases(options):
            X = X.astype(dtype)
            ours = timed_fit("HingeLossSVC", X, y, settings, options.limit)
            results = {"HingeLossSVC": ours}
            # SVC converts to float64, so once is enough.
            for name in ("intelex", "SVC") if dtype == np.float64 else ("intelex",):
                factor = options.svc_factor if name == "SVC" else options.intelex_factor
                limit = min(options.limit, max(factor * ours.seconds, 5))
                results[name] = timed_fit(name, X, y, settings, limit)
            table.add(case, results)
        table.summarise()


def agreement(options):
    """Not timed: the certificate recomputed, and predictions beside those of SVC."""
    print("\nRecomputed gap, and the share of training rows predicted as by SVC")
    for case, X, y, settings in cases(options):
        ours, single = (HingeLossSVC(**settings).fit(Z, y) for Z in (X, X.astype(np.float32)))
        gaps = [
            recomputed_gap(m, Z, y, m.C) for m, Z in ((ours, X), (single, X.astype(np.float32)))
        ]
        rows = sample(X, y, options.agreement_rows)[0]
        same = np.mean(
            ours.predict(rows) == SVC(cache_size=2000, **settings).fit(X, y).predict(rows)
        )
        print(f"{case:<30}gap {gaps[0]:.1e}, float32 {gaps[1]:.1e}, same {same:.5f}", flush=True)


def small(options):
    table = Table("Fit on samples")
    for name in options.sets:
        X, y = dense(name)
        for n_rows in (100, 300, 1000):
            for C in options.C:
                Z, settings = sample(X, y, n_rows), {"kernel": "rbf", "C": C}
                results = {
                    n: timed_fit(n, *Z, settings, options.limit) for n in ("HingeLossSVC", "SVC")
                }
                table.add(f"{name}[{n_rows}] C={C:g}", results)
    table.summarise()


def timed_predict(name, training, X):
    model = {}

    def warm_up():
        model["fitted"] = MAKERS[name](kernel="rbf").fit(*training)
        model["fitted"].predict(X[:300])

    return measure(lambda: model["fitted"].predict(X), warm_up=warm_up, budget=0.2)


def predict(options):
    for n_rows, title in ((1, "one row"), (None, "a batch")):
        table = Table(f"Predict {title}, after a fit on 3,000 rows (1,000 images)")
        for name in options.sets:
            X, y = dense(name)
            is_wide = X.shape[1] > 1000
            training = sample(X, y, 1000 if is_wide else 3000)
            batch = X[np.arange(n_rows or (2000 if is_wide else 20_000)) % len(y)]
            for dtype in (np.float64,) if n_rows else (np.float64, np.float32):
                names = MAKERS if dtype == np.float64 else ("HingeLossSVC", "intelex")
                typed = training[0].astype(dtype), training[1]
                results = {n: timed_predict(n, typed, batch.astype(dtype)) for n in names}
                table.add(f"{name} {dtype.__name__}", results)
        table.summarise()


def memory(options):
    X, y = generated(200_000, 20)

    def assess(model):
        return {"support": len(model.support_), "gap": float(f"{model.dual_gap_:.2g}")}

    result = measure(lambda: HingeLossSVC(kernel="rbf").fit(X, y), assess, limit=options.limit)
    Table("200,000 rows of 20 features").add("generated", {"HingeLossSVC": result})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, agreement, small, predict, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--C", nargs="+", type=float, default=[1, 32])
    parser.add_argument("--limit", type=float, default=600, help="seconds for any fit")
    parser.add_argument("--svc-factor", type=float, default=200, help="stop SVC at this ratio")
    parser.add_argument("--intelex-factor", type=float, default=200, help="and intelex at this")
    parser.add_argument("--agreement-rows", type=int, default=10_000)
    options = parser.parse_args()
    for n_classes in (2, 3):  # compiles before the forks
        X, y = np.random.default_rng(0).random((2500, 320)) ** 40, np.arange(2500) % n_classes
        for kernel in ("rbf", "poly"):
            HingeLossSVC(kernel=kernel).fit(X * (X > 0.01), y).predict(X)
    for part in options.parts:
        parts[part](options)
