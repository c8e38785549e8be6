"""The linear HingeLossSVC beside LinearSVC, ReHLine and SVC.

python benchmarks/linear_svm.py [--parts fit path ...] [--sets a9a ...] [--limit SECONDS]
"""

import argparse
import os
import subprocess
import sys
import tempfile

import numpy as np
from harness import Table, measure
from rehline import ReHLine
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, LinearSVC
from svm_data import generated, load, sample

from sklearn_ece285 import HingeLossSVC, HingeLossSVCCV
from tests.oracles.margin import recomputed, recomputed_gap

SETS = [
    "cancer",
    "svmguide1",
    "a9a",
    "w8a",
    "ijcnn1",
    "usps",
    "letter",
    "news20_tfidf",
    "gtsrb2",
    "million",
]
CS = (0.01, 1, 100)


def rest_signs(y):
    classes = np.unique(y)
    return [np.where(y == label, 1.0, -1.0) for label in classes[len(classes) == 2 :]]


def planes(model):
    coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    return list(zip(coef, model.intercept_, strict=True))


def svc(X, y, C):
    """One-vs-rest, so that it solves the same problems."""
    return [planes(SVC(kernel="linear", C=C).fit(X, signs))[0] for signs in rest_signs(y)]


def rehline(X, y, C):
    """ReHLine takes dense input, and a constant column for the intercept."""
    X = np.hstack([X.toarray() if sparse.issparse(X) else X, np.ones((len(y), 1))])
    found = []
    for signs in rest_signs(y):
        model = ReHLine(C=C, U=-signs[None], V=np.ones((1, len(y))))
        model.fit(X)
        found.append((model.coef_[:-1], model.coef_[-1]))
    return found


def compare_fits(table, case, X, y, C, limit, slow_peers):
    floor = recomputed(HingeLossSVC(C).fit(X, y), X, y, C)[1].sum()  # a dual value

    def distance(found):
        value = sum(
            w @ w / 2 + C * np.maximum(1 - signs * (X @ w + b), 0).sum()
            for (w, b), signs in zip(found, rest_signs(y), strict=True)
        )
        return {"above_optimum": float(f"{value / floor - 1:.2g}")}

    def certificate(model):
        return distance(planes(model)) | {"gap": float(f"{recomputed_gap(model, X, y, C):.2g}")}

    results = {
        "HingeLossSVC": measure(lambda: HingeLossSVC(C).fit(X, y), certificate),
        "LinearSVC": measure(
            lambda: planes(LinearSVC(loss="hinge", C=C).fit(X, y)), distance, limit=limit
        ),
    }
    if slow_peers:
        short = slow_peers
        if X.shape[0] * X.shape[1] < 2e8:
            results["ReHLine"] = measure(
                lambda: rehline(X, y, C), distance, limit=short, budget=0.1
            )
        results["SVC"] = measure(lambda: svc(X, y, C), distance, limit=short, budget=0.1)
    table.add(f"{case} C={C:g}", results)


def fit(options):
    table = Table("Fit")
    for name in options.sets:
        X, y = load(name)
        for C in CS:
            compare_fits(table, name, X, y, C, options.limit, options.slow_limit)
    table.summarise()


def small(options):
    table = Table("Fit on samples")
    for name in ("svmguide1", "a9a", "usps", "letter"):
        X, y = load(name)
        for n_rows in (100, 1000):
            for C in CS:
                compare_fits(table, f"{name}[{n_rows}]", *sample(X, y, n_rows), C, options.limit, 0)
    table.summarise()


def path(options):
    table, Cs = Table("Ten values of C, five folds"), np.logspace(-4, 4, 10)

    def compare(name, X, y):
        grid = GridSearchCV(HingeLossSVC(), {"C": Cs}, refit=False).fit(X, y).cv_results_

        def agreement(model):
            difference = abs(model.scores_.mean(axis=0) - grid["mean_test_score"]).max()
            return {"from_own_grid": float(f"{difference:.1g}")}

        peer = GridSearchCV(LinearSVC(loss="hinge"), {"C": Cs})
        ours = measure(lambda: HingeLossSVCCV(Cs).fit(X, y), agreement)
        theirs = measure(
            lambda: peer.fit(X, y), limit=min(options.limit, options.path_factor * ours.seconds + 2)
        )
        table.add(name, {"HingeLossSVCCV": ours, "GridSearchCV": theirs})

    for name in options.sets:
        compare(name, *load(name))
    table.summarise()


def growth(_):
    table, (X, y) = (
        Table("Growth with the rows (ratio: time / time on a tenth)"),
        generated(2_000_000, 50),
    )
    for dtype in (np.float64, np.float32):
        for n_rows in (100_000, 1_000_000, 2_000_000):
            Z = X[:n_rows].astype(dtype)
            results = {
                f"{n:,} rows": measure(
                    lambda n=n, Z=Z: HingeLossSVC().fit(Z[:n], y[:n]),
                    lambda _, n=n, Z=Z: {"input_mb": Z[:n].nbytes >> 20},
                    budget=1.5,
                )
                for n in (n_rows // 10, n_rows)
            }
            table.add(dtype.__name__, results)


def predict(_):
    table = Table("Predict")

    def compare(name, X, y):
        models = HingeLossSVC(), LinearSVC(loss="hinge", C=1e-4)
        models = [model.fit(*sample(X, y, 2000)) for model in models]
        for n_rows in (1, 1_000_000):
            Z = X[np.arange(n_rows) % len(y)]
            results = {
                type(m).__name__: measure(lambda m=m, Z=Z: m.predict(Z), budget=0.3) for m in models
            }
            table.add(f"{name}[{n_rows}]", results)

    for name in ("million", "a9a", "letter"):
        compare(name, *load(name))
    table.summarise()


FIRST_FIT = """
import time
from sklearn.datasets import load_breast_cancer
X, y = load_breast_cancer(return_X_y=True)
start = time.perf_counter()
from sklearn_ece285 import HingeLossSVC
imported = time.perf_counter()
HingeLossSVC(kernel="{}").fit(X, y).predict(X)
seconds = time.perf_counter() - imported
print(f"import {{imported - start:.2f}} s after scikit-learn, fit and predict {{seconds:.2f}} s")
"""


def first(_):
    print("\nFirst call")
    for kernel in ("linear", "rbf"):
        with tempfile.TemporaryDirectory() as cache:
            for when in ("after install", "in a later process"):
                print(f"{kernel}, {when}: ", end="", flush=True)
                command = [sys.executable, "-c", FIRST_FIT.format(kernel)]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, small, path, growth, predict, first)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--limit", type=float, default=600, help="seconds for LinearSVC")
    parser.add_argument("--slow-limit", type=float, default=60, help="for ReHLine and SVC; 0 skips")
    parser.add_argument("--path-factor", type=float, default=100, help="stop a grid at this ratio")
    options = parser.parse_args()
    for dtype in (np.float64, np.float32):  # compiles before the forks
        X, y = generated(300, 5)
        HingeLossSVCCV(2).fit(X.astype(dtype), y)
        HingeLossSVC(solver="coordinate", C=0.01).fit(X.astype(dtype), y)
    for part in options.parts:
        parts[part](options)
