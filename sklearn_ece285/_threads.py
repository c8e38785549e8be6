"""One level of threads: ours, with BLAS held to one thread meanwhile.

We use as many threads as BLAS may, so threadpoolctl and joblib limit both alike. The threads
belong to one call and end with it, which keeps concurrent callers and ``fork`` safe.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasHold:
    """BLAS's thread count is one per process: the first holder lowers it, the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.saved: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.saved = [library.num_threads for library in _blas_libraries()]
                self._set([1] * len(self.saved))
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders = max(self.holders - 1, 0)
            if not self.holders:
                self._set(self.saved)

    def forget_other_threads(self) -> None:
        """After a fork, the threads that held the lock or the limit are gone."""
        self.lock = threading.Lock()
        if self.holders:
            self.holders = 0
            self._set(self.saved)

    @staticmethod
    def _set(counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            library.set_num_threads(count)


_hold = _BlasHold()
_local = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hold.forget_other_threads)


def thread_count() -> int:
    """Return the threads that a new team would get: one while another team is at work."""
    counts = (library.num_threads for library in _blas_libraries())
    return min(counts, default=os.cpu_count() or 1)


class Team:
    """The calling thread and its helpers. Get one from :func:`team`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply ``function`` to each item, and return the results in the items' order."""
        items = list(items)
        if self.size == 1 or len(items) < 2:
            return [function(item) for item in items]
        self._pool = self._pool or ThreadPoolExecutor(self.size - 1)
        results: list[Any] = [None] * len(items)
        queue = iter(range(len(items)))
        failures: list[BaseException] = []

        def drain() -> None:
            outer = getattr(_local, "failures", None)
            _local.failures = failures
            try:
                for index in queue:
                    checkpoint()
                    results[index] = function(items[index])
            except BaseException as error:
                failures.append(error)
            finally:
                _local.failures = outer

        helpers = [self._pool.submit(drain) for _ in range(min(self.size, len(items)) - 1)]
        try:
            drain()
            wait([helper for helper in helpers if not helper.cancel()])
        except BaseException as interrupt:
            failures.append(interrupt)
            raise
        if failures:
            raise failures[0]
        return results

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


@contextmanager
def team() -> Iterator[Team]:
    """Yield a team of as many threads as BLAS may use. A nested team has one thread."""
    members = Team(1 if getattr(_local, "failures", None) is not None else thread_count())
    with _hold:
        try:
            yield members
        finally:
            members.close()


def checkpoint() -> None:
    """End a long task of :meth:`Team.map` once another has failed or met Ctrl-C."""
    if getattr(_local, "failures", None):
        raise CancelledError


def row_blocks(n_rows: int, block_rows: int) -> list[slice]:
    """Cut rows into near-equal blocks of at most ``block_rows``.

    The cut ignores the number of threads, so sums over blocks do not depend on it.
    """
    count = max(-(-n_rows // max(block_rows, 1)), 1)
    return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]
