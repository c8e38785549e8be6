"""RobustPCA beside pyrpca, tensorly and sporco.

    python benchmarks/robust_pca.py [escalator] [square] [shapes] [long] [calls] [table]

With no argument, all of them. Every contender gets the same matrix, λ and tolerance. Its objective
is taken at (L, X − L), by a full SVD, and its residual is ‖X − L − S‖ / ‖X‖.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import tensorly.decomposition
from harness import Table, measure
from pyrpca import rpca_pcp_ialm
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale
from sporco.admm.rpca import RobustPCA as Sporco

from sklearn_ece285 import RobustPCA
from tests import real_data
from tests.oracles.pursuit import default_lam, error, objective, planted, table_one


def ours(X):
    model = RobustPCA().fit(X)
    return model.low_rank_, model.sparse_


def pyrpca(X):
    return rpca_pcp_ialm(X, default_lam(X), verbose=False)


def tensorly_(X):
    """It adds the nuclear norms of both unfoldings, and its tolerance is absolute."""
    tol = 1e-7 * np.linalg.norm(X)
    return tensorly.decomposition.robust_pca(
        X, reg_E=default_lam(X), reg_J=0.5, tol=tol, n_iter_max=1000, verbose=0
    )


def sporco(X):
    """Its own tolerance, of 1e-3: it needs thousands of iterations for 1e-7."""
    return Sporco(X, default_lam(X)).solve()


PYRPCA = {"pyrpca": pyrpca}
PEERS = {"pyrpca": pyrpca, "tensorly": tensorly_, "sporco": sporco}


def compare(table, case, X, peers, limit=120):
    def assess(parts):
        return {
            "objective": f"{objective(X, parts[0]):.10g}",
            "residual": f"{error(sum(parts), X):.0e}",
        }

    small = sum(planted(40, 10, 1))
    results = {
        name: measure(partial(solve, X), assess, warm_up=partial(warm, solve, small), limit=limit)
        for name, solve in {"ours": ours, **peers}.items()
    }
    table.add(f"{case} ({X.nbytes / 2**20:.0f} MB)", results)


def warm(solve, small):
    solve(small)
    if solve is ours:
        for noise in (0, 0.1):
            X = noisy(sum(planted(400, 100, 2)), noise) + 9
            RobustPCA().fit(X).transform(X)


def noisy(X, deviation=0.1):
    return X + deviation * np.random.default_rng(1).normal(size=X.shape)


def escalator_rows():
    return real_data.packed("escalator").reshape(200, -1).astype(float)


def escalator():
    table = Table("The escalator")
    compare(table, "frames as rows", escalator_rows(), PEERS, limit=60)
    compare(table, "frames as columns", escalator_rows().T.copy(), PYRPCA)


def square():
    table = Table("Table I of Candès et al., 5% corrupted")
    compare(table, "n = 500", sum(table_one(500, 0.05)), PEERS, limit=30)
    compare(table, "n = 2000", sum(table_one(2000, 0.05)), PYRPCA)


def shapes():
    table = Table("Planted rank, 5% corrupted; some with dense noise")
    small = [(100, 20, 2), (20, 100, 2), (100, 40, 2), (200, 50, 3), (100, 100, 5), (1000, 20, 2)]
    for m, n, rank in [*small, (10_000, 20, 2), (5000, 100, 5), (100, 5000, 5)]:
        X = sum(planted(m, n, rank))
        compare(table, f"{m}×{n}", X, PEERS if m * n <= 10_000 else PYRPCA)
    for m, n, rank in [(100, 100, 5), (500, 500, 25), (5000, 100, 5)]:
        compare(table, f"{m}×{n}, noisy", noisy(sum(planted(m, n, rank))), PYRPCA)
    compare(table, "digits, scaled", scale(load_digits().data), PEERS)
    table.summarise()


def long():
    table = Table("Long matrices of rank 5, 5% corrupted")
    for m, n in [(500_000, 100), (100, 500_000)]:
        compare(table, f"{m}×{n}", sum(planted(m, n, 5)), PYRPCA, limit=100)


def calls():
    table = Table("Other calls beside the fit")
    cases = {
        "escalator": escalator_rows(),
        "100×20": sum(planted(100, 20, 2)),
        "100000×100": sum(planted(100_000, 100, 5)),
        "20000×30, noisy": noisy(sum(planted(20_000, 30, 3))),
        "1500×1500, noisy": noisy(sum(planted(1500, 1500, 50))),
    }
    warm_up = partial(warm, ours, cases["100×20"])
    for case, X in cases.items():
        model = RobustPCA().fit(X)

        def reproduces(Z, model=model):
            return {"error": f"{error(model.inverse_transform(Z), model.low_rank_):.0e}"}

        results = {
            "fit": measure(partial(RobustPCA().fit, X), warm_up=warm_up),
            "transform": measure(partial(model.transform, X), reproduces, warm_up=warm_up),
            "transform, 1 row": measure(partial(model.transform, X[:1]), budget=0.1),
            "fit, noise='auto'": measure(partial(RobustPCA(noise="auto").fit, X), warm_up=warm_up),
        }
        table.add(f"{case} ({X.nbytes / 2**20:.0f} MB)", results)
    code = (
        "import time, numpy; from sklearn_ece285 import RobustPCA; start = time.perf_counter();"
        "RobustPCA().fit_transform(numpy.random.default_rng(0).random((2000, 20)));"
        "print(f'{time.perf_counter() - start:.2f} s')"
    )
    with tempfile.TemporaryDirectory() as cache:
        for label in ("first fit_transform after installing", "first in a later process"):
            print(label, end=": ", flush=True)
            subprocess.run([sys.executable, "-c", code], env={"NUMBA_CACHE_DIR": cache}, check=True)


def table():
    print("\nTable I\n    n  share    tol  rank  wrong support  error in L  iterations  seconds")
    for n in (500, 1000, 2000, 3000):
        for share in (0.05, 0.1):
            L, S = table_one(n, share)
            for tol in (1e-7, 1e-8):
                start = time.perf_counter()
                model = RobustPCA(tol=tol).fit(L + S)
                seconds = time.perf_counter() - start
                wrong = np.sum((model.sparse_ != 0) != (S != 0))
                print(
                    f"{n:5}{share:7}{tol:7.0e}{model.rank_:6}{wrong:15}"
                    f"{error(model.low_rank_, L):12.1e}{model.n_iter_:12}{seconds:9.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (escalator, square, shapes, long, calls, table)}
    for name in sys.argv[1:] or parts:
        parts[name]()
