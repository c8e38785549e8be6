"""RobustPCA on a CUDA GPU, beside the textbook iteration and the inexact ALM on the same GPU.

    SCIPY_ARRAY_API=1 python benchmarks/gpu.py [--limit SECONDS]

It needs PyTorch and CuPy. The peers are in PyTorch, with the fastest of its SVD drivers. All get
the same float64 matrix, λ and tolerance; the objective is at (L, X − L).
Nothing is forked, since CUDA does not survive that.
"""

import argparse
import statistics
import time
import warnings
from contextlib import suppress
from functools import partial

import cupy
import numpy as np
import sklearn
import torch
from harness import Measurement, Table
from sklearn.exceptions import ConvergenceWarning

from sklearn_ece285 import RobustPCA
from tests import real_data
from tests.oracles.pursuit import default_lam, planted, table_one

CASES = {
    "escalator": lambda: real_data.packed("escalator").astype(float).reshape(200, -1),
    "500×500, rank 25": lambda: sum(table_one(500, 0.05)),
    "3000×3000, rank 150": lambda: sum(table_one(3000, 0.05)),
    "1,000,000×100, rank 5": lambda: sum(planted(1_000_000, 100, 5)),
    "500×300,000, rank 10": lambda: sum(planted(500, 300_000, 10)),
    "200×50, rank 3": lambda: sum(planted(200, 50, 3)),
}


def timed(run):
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = run()
    torch.cuda.synchronize()
    return time.perf_counter() - start, result


def alternate(X, growth, driver, limit):
    """Algorithm 1 of Candès et al.; with ``growth``, the schedule of Lin, Chen and Ma."""
    lam, norm, began = default_lam(X), torch.linalg.norm(X), time.perf_counter()
    X = X if X.shape[0] >= X.shape[1] else X.T.contiguous()
    S, Y, mu = torch.zeros_like(X), torch.zeros_like(X), X.numel() / (4 * X.abs().sum().item())
    if growth > 1:
        top = torch.linalg.svdvals(X, driver=driver)[0].item()
        Y, mu = X / max(top, X.abs().max().item() / lam), 1.25 / top
    n_iter, done, most = 0, False, 1e7 * mu
    while not done and time.perf_counter() - began < limit:
        shifted = torch.add(X, Y, alpha=1 / mu)
        U, values, Vt = torch.linalg.svd(shifted - S, full_matrices=False, driver=driver)
        rank = int((values > 1 / mu).sum())
        L = U[:, :rank] * (values[:rank] - 1 / mu) @ Vt[:rank]
        S = torch.nn.functional.softshrink(shifted - L, lam / mu)
        residual = X - L - S
        Y.add_(residual, alpha=mu)
        n_iter, mu, done = (
            n_iter + 1,
            min(mu * growth, most),
            torch.linalg.norm(residual) <= 1e-7 * norm,
        )
    return X, L, n_iter, bool(done)


def ours(X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = RobustPCA().fit(X)
    return (
        X,
        model.low_rank_,
        model.n_iter_,
        ConvergenceWarning not in [it.category for it in caught],
    )


def fastest_driver(X):
    """Return the driver, of those that succeed, that is quickest on its second call."""
    seconds = {}
    for driver in ("gesvd", "gesvdj", "gesvda"):
        svd = partial(
            torch.linalg.svd, X if X.shape[0] >= X.shape[1] else X.T, False, driver=driver
        )
        with suppress(RuntimeError):
            seconds[driver] = min(timed(svd)[0] for _ in range(2))
    return min(seconds, key=seconds.get)


def contend(run, *, repeat):
    runs = [timed(run)]
    if repeat or runs[0][0] < 1:
        runs = [(timed(run)[0], runs[0][1]) for _ in range(3)]
    X, L, n_iter, finished = runs[0][1]
    X, L = torch.from_dlpack(X), torch.from_dlpack(L)
    value = (
        torch.linalg.svdvals(L if len(L) >= L.shape[1] else L.T, driver="gesvd").sum()
        + default_lam(X) * (X - L).abs().sum()
    )
    quality = {"iterations": n_iter, "objective": f"{value.item():.9g}"}
    return Measurement(statistics.median(it for it, _ in runs), quality=quality, finished=finished)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--limit", type=float, default=60, help="seconds allowed to a peer")
    limit = parser.parse_args().limit
    sklearn.set_config(array_api_dispatch=True)
    table = Table(torch.cuda.get_device_name())
    for case, make in CASES.items():
        X = torch.asarray(np.ascontiguousarray(make()), device="cuda")
        driver = fastest_driver(X)
        results = {
            "ours, PyTorch": contend(partial(ours, X), repeat=True),
            "ours, CuPy": contend(partial(ours, cupy.from_dlpack(X)), repeat=True),
            "textbook": contend(partial(alternate, X, 1, driver, limit), repeat=False),
            "inexact ALM": contend(partial(alternate, X, 1.5, driver, limit), repeat=False),
        }
        torch.cuda.reset_peak_memory_stats()
        model = RobustPCA().fit(X)
        results["ours, PyTorch"].quality.update(
            peak=f"{torch.cuda.max_memory_allocated() / X.nbytes:.1f}×X",
            transform=f"{min(timed(partial(model.transform, X))[0] for _ in '12'):.3g}s",
        )
        results["textbook"].quality["driver"] = driver
        table.add(case, results)
        del model
    table.summarise()
