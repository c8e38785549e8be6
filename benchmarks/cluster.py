"""Fits on two single-threaded Dask workers: beside the same fit in this process, and out of core.

python benchmarks/cluster.py [--parts memory disk] [--models svm ...]
"""

import argparse
import pickle
import resource
import tempfile
import time
from types import SimpleNamespace
from unittest import mock

import dask.array as da
import harness  # noqa: F401  (checks the environment)
import numpy as np
from distributed import Client, wait

from sklearn_ece285 import HingeLossSVC, RobustPCA

CHUNK_BYTES = 2**25
WORKER_LIMIT = 2**30


def table(n_bytes):
    shape = n_bytes // 400, 50
    random = da.random.default_rng(0)
    X = random.standard_normal(shape, chunks=(CHUNK_BYTES // 400, -1))
    noise = random.standard_normal(len(X), chunks=X.chunks[:1])
    return X, (X @ np.linspace(-1, 1, 50) + 2 * noise > 1).astype(np.int8)


def corrupted(n_bytes):
    """Rank 5 in 100 columns, with 5% of the entries grossly wrong."""
    random, rows, chunk = da.random.default_rng(0), n_bytes // 800, CHUNK_BYTES // 800
    basis = np.random.default_rng(0).normal(size=(5, 100))
    wrong = random.random((rows, 100), chunks=(chunk, -1)) < 0.05
    return (random.standard_normal((rows, 5), chunks=(chunk, -1)) @ basis + 20 * wrong,)


MODELS = {"svm": (HingeLossSVC, table), "pursuit": (RobustPCA, corrupted)}


def start(**options):
    return Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
    )


def timed(make, arrays):
    began = time.perf_counter()
    model = make().fit(*arrays)
    return time.perf_counter() - began, model


def quickest(make, arrays):
    """The best of three, since the first loads the compiled code."""
    times = []
    for _ in range(3):
        seconds, model = timed(make, arrays)
        times.append(seconds)
        figures = SimpleNamespace(objective_=model.objective_, n_iter_=model.n_iter_)
        del model
    return min(times), figures


def traffic(client, make, arrays):
    """Return the round trips of a fit, and the pickled bytes to and from one worker."""
    sizes, run = [], client.run

    def counted(function, *args, **options):
        replies = run(function, *args, **options)
        sizes.append(
            (len(pickle.dumps(args)), max(len(pickle.dumps(it)) for it in replies.values()))
        )
        return replies

    with mock.patch.object(client, "run", counted):
        make().fit(*arrays)
    return len(sizes), *np.sum(sizes, axis=0)


def memory(name):
    make, generate = MODELS[name]
    local = [array.compute() for array in generate(2**30)]
    here, ours = quickest(make, local)
    del local
    with start() as client:
        arrays = client.persist(list(generate(2**30)))
        wait(arrays)
        there, theirs = quickest(make, arrays)
        trips, sent, received = traffic(client, make, arrays)
    print(
        f"{name}, 1 GB in memory: {here:.2f} s in process, {there:.2f} s on the cluster, ratio "
        f"{there / here:.2f}; objectives differ by "
        f"{abs(theirs.objective_ / ours.objective_ - 1):.0e}\n"
        f"  {theirs.n_iter_} iterations, {trips} round trips; {sent / 1e3:.0f} kB to and "
        f"{received / 1e3:.0f} kB from each worker",
        flush=True,
    )


def disk(name):
    make, generate = MODELS[name]
    with tempfile.TemporaryDirectory() as folder, start(memory_limit=WORKER_LIMIT) as client:
        arrays = generate(4 * WORKER_LIMIT + CHUNK_BYTES)
        paths = [f"{folder}/{number}.zarr" for number in range(len(arrays))]
        for array, path in zip(arrays, paths, strict=True):
            array.to_zarr(path, compressors=None)
        workers = set(client.nthreads())
        seconds, model = timed(make, [da.from_zarr(path) for path in paths])
        lost = len(workers - set(client.nthreads()))
    print(
        f"{name}, {arrays[0].nbytes / 2**30:.2f} GB on disk, workers limited to 1 GB each: "
        f"{seconds:.0f} s, gap {model.dual_gap_:.1e}, {lost} workers lost, the client's peak "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB",
        flush=True,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (disk, memory)}  # in this order, for the client's peak
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    for part in options.parts:
        for name in options.models:
            parts[part](name)
