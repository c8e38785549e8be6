"""Time us and our peers in one run, and print ratio, accuracy and peak memory. Linux only.

Each contender runs alone in a forked process, so that it can be stopped at a time limit and its
peak memory is its own.
"""

import ctypes
import multiprocessing
import os
import re
import statistics
import sys
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # for tests.real_data

for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    if _variable in os.environ:
        sys.exit(f"Unset {_variable}: it keeps BLAS from its fastest kernels.")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float = float("nan")
    quality: dict = field(default_factory=dict)
    finished: bool = True


def _memory_mb(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _timed(run):
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def _contend(pipe, run, assess, warm_up, budget):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if warm_up:
            warm_up()
        caught.clear()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        before = _memory_mb("VmRSS")
        pipe.send("started")
        seconds, result = _timed(run)
        peak = _memory_mb("VmHWM") - before
        pipe.send("finished")
        warned = sorted({warning.category.__name__ for warning in caught})
        quality = assess(result) if assess else {}
        del result
        times = [seconds]
        while sum(times) < budget:
            times.append(_timed(run)[0])
    if warned:
        quality = {**quality, "warned": "+".join(warned)}
    pipe.send(Measurement(statistics.median(times), peak, quality))


def measure(run, assess=None, *, warm_up=None, limit=600.0, budget=0.5):
    """Return the median time of ``run()``, repeated until ``budget`` seconds are spent.

    ``warm_up()`` goes first, untimed, to load libraries and compiled code. ``assess(result)``
    gives a dict of accuracy figures. Peak memory is the first run's rise in resident memory.
    A first run that passes ``limit`` seconds is stopped, and its time is a lower bound.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=_contend, args=(theirs, run, assess, warm_up, budget))
    child.start()
    theirs.close()
    try:
        ours.recv()
        if not ours.poll(limit):
            return Measurement(limit, finished=False)
        ours.recv()
        return ours.recv()
    finally:
        child.kill()
        child.join()


class Table:
    """Prints a line per contender. The first contender of each case is ours."""

    def __init__(self, title):
        self.ratios = {}
        print(f"\n{title}\n{'case':<30}{'contender':<20}{'seconds':>11}{'ratio':>9}{'peak MB':>9}")

    def add(self, case, measurements):
        ours, *_ = measurements.values()
        for name, it in measurements.items():
            ratio = it.seconds / ours.seconds
            if it is not ours:
                self.ratios.setdefault(name, {})[case] = ratio
            more = "" if it.finished else ">"
            figures = "  ".join(
                f"{key}={value:.7g}" if isinstance(value, float) else f"{key}={value}"
                for key, value in it.quality.items()
            )
            print(
                f"{case if it is ours else '':<30}{name:<20}{f'{more}{it.seconds:.4g}':>11}"
                f"{f'{more}{ratio:.2f}':>9}{it.peak_mb:>9.0f}  {figures}",
                flush=True,
            )

    def summarise(self):
        for peer, ratios in self.ratios.items():
            worst = min(ratios, key=ratios.get)
            print(
                f"{peer}'s time / ours: geometric mean "
                f"{statistics.geometric_mean(ratios.values()):.2f}, "
                f"least {ratios[worst]:.2f} ({worst})"
            )
