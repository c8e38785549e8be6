"""Objects that stay on the workers, one for each block of rows.

A call runs on every shard, and only the sum of its small results comes back. Calls go straight to
the workers, so they add nothing to Dask's task graph. The client keeps a journal of them: when a
worker dies, another reads the lost rows again and replays it.
"""

import operator
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, Self

from .._extras import require
from . import _worker

# A call is given up once this many attempts have each lost a worker.
MAX_ATTEMPTS = 8


class _Recipe:
    """How to make a shard as it now is. A plain class, so that Dask does not look inside."""

    def __init__(self, make: Callable[..., Any], journal: Sequence[_worker.Call]) -> None:
        self.make, self.journal = make, tuple(journal)


class Shards:
    """``make(*chunks)`` for each block of Dask arrays that are cut alike along their first axis.

    Functions must be importable and their arguments must not change afterwards. A shard must
    pickle, and none of its large arrays may be a part of another, since each gets its own file
    when memory is short. Use it in a ``with`` block, which frees the workers' copies.
    """

    def __init__(self, make: Callable[..., Any], arrays: Sequence[Any]) -> None:
        self._dask = require("dask", "dask")
        try:
            self._client = require("distributed", "dask").get_client()
        except ValueError as error:
            raise ValueError(
                "Fitting a Dask array needs a cluster. Start one with dask.distributed.Client(), "
                "or pass X.compute() to fit in memory."
            ) from error
        self.sizes = arrays[0].chunks[0]
        self._chunks = list(zip(*(array.to_delayed().ravel() for array in arrays), strict=True))
        self._make, self._job = make, uuid.uuid4().hex
        self._journal: list[_worker.Call] = []
        self._owners: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, RuntimeError):  # the cluster is gone, and its memory with it
            self._client.run(_worker.forget, self._job, on_error="ignore")

    def _recipe(self) -> Any:
        return self._dask.delayed(_Recipe(self._make, self._journal), traverse=False)

    def _place(self, numbers: list[int]) -> None:
        adopt, recipe = self._dask.delayed(_worker.adopt), self._recipe()
        tasks = [adopt(self._job, number, recipe, *self._chunks[number]) for number in numbers]
        owners = self._client.gather(self._client.compute(tasks))
        self._owners.update(zip(numbers, owners, strict=True))

    def sum(
        self,
        function: Callable[..., Any],
        *args: Any,
        add: Callable[[Any, Any], Any] | None = operator.add,
    ) -> Any:
        """Add up ``function(shard, *args)``, or with ``add=None`` list them in the rows' order."""
        pending, parts = set(range(len(self._chunks))), []
        for _ in range(MAX_ATTEMPTS):
            if homeless := sorted(pending - self._owners.keys()):
                self._place(homeless)
            owned: dict[str, list[int]] = {}
            for number in sorted(pending):
                owned.setdefault(self._owners[number], []).append(number)
            call = function, args
            replies = self._client.run(_worker.run, self._job, owned, call, add, on_error="return")
            for reply in replies.values():
                # Dask's errors of connection have no number; a full disk has one.
                if isinstance(reply, OSError) and reply.errno is None:
                    continue
                if isinstance(reply, BaseException):
                    raise reply
                if reply[0]:
                    parts.append(reply)
                    pending -= set(reply[0])
            if not pending:
                self._journal.append(call)
                if add is None:
                    found = dict(pair for part in parts for pair in zip(*part, strict=True))
                    return [found[number] for number in sorted(found)]
                return reduce(add, (part for _, part in sorted(parts, key=lambda it: it[0])))
            for number in pending:
                del self._owners[number]
        raise RuntimeError(f"Workers were lost {MAX_ATTEMPTS} times in a row. See their logs.")

    def array(self, function: Callable[..., Any], *args: Any, width: int, dtype: Any) -> Any:
        """Stack each ``function(shard, *args)``, ``width`` wide, as a Dask array on the cluster.

        It outlives the shards. A chunk that is lost later is made again from the journal.
        """
        da, recipe = require("dask.array", "dask"), self._recipe()
        call, tasks = (
            self._dask.delayed(partial(_worker.apply, function, args, dtype), traverse=False),
            [],
        )
        for number, chunks in enumerate(self._chunks):
            with self._dask.annotate(workers=[self._owners[number]], allow_other_workers=True):
                tasks.append(
                    self._dask.delayed(_worker.export)(self._job, number, recipe, call, *chunks)
                )
        futures = self._client.compute(tasks, optimize_graph=False)
        require("distributed", "dask").wait(futures)
        blocks = zip(futures, self.sizes, strict=True)
        return da.concatenate([da.from_delayed(it, (size, width), dtype) for it, size in blocks])
