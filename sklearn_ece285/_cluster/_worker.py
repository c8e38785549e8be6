"""The side of ``Shards`` that runs on a worker: keeping shards, in memory or on disk."""

import asyncio
import pickle
import tempfile
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from .._extras import require
from .._threads import Team, team

# Past this share of a worker's memory limit, shards wait on disk. Dask itself spills from 0.6.
MEMORY_SHARE = 0.5
# Smaller arrays are not worth a file.
LEAST_FILE_BYTES = 2**14

Call = tuple[Callable[..., Any], tuple]


def _address(buffer: Any) -> tuple[int, int]:
    view = np.frombuffer(buffer, np.uint8)
    return view.__array_interface__["data"][0], view.size


class _Holder:
    """A shard. On disk, each large array has a file, which is mapped only during a call."""

    def __init__(self, shard: Any, worker: Any) -> None:
        self.shard, self.worker = shard, worker
        self.folder: tempfile.TemporaryDirectory | None = None
        self.files: list[Path] = []
        self.n_written = 0

    def call(self, function: Callable[..., Any], args: tuple) -> Any:
        maps = [np.memmap(file, np.uint8, "r+") for file in self.files]
        shard = pickle.loads(self.shard, buffers=maps) if self.folder else self.shard
        result = function(shard, *args)
        limit = self.worker.memory_manager.memory_limit
        if self.folder or (limit and psutil.Process().memory_info().rss > MEMORY_SHARE * limit):
            self._park(shard, dict(zip(map(_address, maps), self.files, strict=True)))
        return result

    def _park(self, shard: Any, mapped: dict[tuple[int, int], Path]) -> None:
        self.folder = self.folder or tempfile.TemporaryDirectory(dir=self.worker.local_directory)
        folder, files = Path(self.folder.name), []

        def is_kept_inline(buffer: pickle.PickleBuffer) -> bool:
            raw = buffer.raw()
            if raw.nbytes < LEAST_FILE_BYTES:
                return True
            if (key := _address(raw)) not in mapped:
                self.n_written += 1
                mapped[key] = folder / str(self.n_written)
                mapped[key].write_bytes(raw)
            files.append(mapped[key])
            return False

        self.shard, self.files = pickle.dumps(shard, 5, buffer_callback=is_kept_inline), files
        for file in set(mapped.values()) - set(files):
            file.unlink()


# By job, worker and shard: the workers of an in-process cluster share this module.
_holders: dict[tuple[str, str, int], _Holder] = {}


def _rebuild(make: Callable[..., Any], chunks: Sequence[Any], journal: Sequence[Call]) -> Any:
    shard = make(*chunks)
    with team():
        for function, args in journal:
            function(shard, *args)
    return shard


def adopt(job: str, number: int, recipe: Any, *chunks: Any) -> str:
    """Make a shard here, bring it up to date, and return this worker's address."""
    worker = require("distributed", "dask").get_worker()
    holder = _Holder(_rebuild(recipe.make, chunks, recipe.journal), worker)
    holder.call(id, ())  # goes to disk if memory is short
    _holders[job, worker.address, number] = holder
    return worker.address


def apply(function: Callable[..., Any], args: tuple, dtype: Any, shard: Any) -> np.ndarray:
    """Return the result in memory of its own: a view may be of a file that is about to go."""
    result = function(shard, *args)
    return np.array(result, dtype, copy=None if result.flags.owndata else True)


def export(job: str, number: int, recipe: Any, call: Callable, *chunks: Any) -> Any:
    """Return the result of a call on a shard, which is made again if it is not here."""
    worker = require("distributed", "dask").get_worker()
    with team():
        if holder := _holders.get((job, worker.address, number)):
            return holder.call(call, ())
        return call(_rebuild(recipe.make, chunks, recipe.journal))


async def run(
    job: str, owned: dict[str, list[int]], call: Call, add: Callable | None, dask_worker: Any
) -> tuple[list[int], Any]:
    """Return the shards of this worker that are still here, and the sum of a call on them.

    Without ``add``, the results come as a list.
    """
    address = dask_worker.address
    numbers = [number for number in owned.get(address, ()) if (job, address, number) in _holders]
    holders = [_holders[job, address, number] for number in numbers]

    def lane(part: list[_Holder]) -> Any:
        assert add
        return reduce(add, (holder.call(*call) for holder in part))

    def work() -> Any:
        if add is None:
            with team():
                return [holder.call(*call) for holder in holders]
        crew = Team(min(dask_worker.state.nthreads, len(holders)))
        with team():
            try:
                return reduce(
                    add, crew.map(lane, (holders[k :: crew.size] for k in range(crew.size)))
                )
            finally:
                crew.close()

    if not holders:
        return numbers, None
    return numbers, await asyncio.get_running_loop().run_in_executor(dask_worker.executor, work)


def forget(job: str) -> None:
    for key in [key for key in list(_holders) if key[0] == job]:
        if (holder := _holders.pop(key, None)) and holder.folder:
            holder.folder.cleanup()
