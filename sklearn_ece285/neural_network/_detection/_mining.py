"""Train the scanner and the judge, each on the mistakes of what came before it.

The scanner starts with windows drawn at random. Each round then searches the scenes, and adds the
best windows that hold no sign. The judge learns from the boxes that the finished scanner gets
wrong, and in each round gives more weight to those that it gets wrong itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._boxes import around, centres, overlaps, sizes
from ..._memory import require_memory
from ..._progress import progress
from .._network import Network
from .._training import Recipe, train
from ._cascade import Search
from ._examples import Examples
from ._scene import Scene
from ._windows import FIGURES, Windows

# A box holds no sign if it overlaps each by less than this.
_MISS = 0.35
# Each round adds about this many crops, from at most so many scenes, with a limit on each.
_MINED, _MOST_SCENES, _MOST_PER_SCENE = 16_000, 300, 300
# Mining takes windows down to this logit, so that there are always some.
_LEAST_MINED = -7.0
# Windows that are drawn near each sign, to teach that a part of one is none.
_NEAR_MISSES = 8
# The scanner's share of the steps before the last round.
_EARLY_ROUNDS = 0.4


@dataclass(frozen=True)
class Plan:
    search: Search
    scanner: Windows
    judge: Windows
    rounds: int
    steps: int
    recipe: Recipe


def _misses(boxes: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return overlaps(boxes, signs).max(1, initial=0) < _MISS


class Trainer:
    """Give it each scene with :meth:`add`, then call :meth:`finish`.

    It holds crops and never scenes, which it reads again for each round.
    """

    def __init__(
        self, plan: Plan, items: Sequence[Any], signs: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        self._plan, self._items, self._signs, self._rng = plan, items, signs, rng
        self._scanned = Examples(plan.scanner, fitted=False)
        self._judged = Examples(plan.judge, fitted=True)
        self._regions: dict[int, np.ndarray | None] = {}
        self._n_signs = sum(map(len, signs))
        needed = 2 * self._n_signs * (self._scanned.bytes_per_sign + self._judged.bytes_per_sign)
        require_memory(needed, f"Training on {self._n_signs:,} signs", "Fit on fewer scenes.")

    def add(self, scene: Scene, signs: np.ndarray) -> None:
        rng, smallest = self._rng, self._plan.search.limits[0]
        count = min(rng.poisson(_MINED / len(self._items)), _MOST_PER_SCENE)
        lengths = smallest / rng.uniform(min(smallest / min(scene.size), 1), 1, (count, 1))
        anywhere = around(rng.uniform(0, scene.size, (count, 2)), lengths)
        near = np.repeat(signs, _NEAR_MISSES, 0)
        near = near[rng.random(len(near)) < _MINED / (4 * _NEAR_MISSES * self._n_signs)]
        size = sizes(near)[:, None]
        middles = centres(near) + size * rng.uniform(-0.6, 0.6, (len(near), 2))
        near = around(middles, np.maximum(size * 2 ** rng.uniform(-1.5, 1.5, size.shape), smallest))
        for examples, boxes in (self._scanned, anywhere), (self._judged, anywhere[::10]):
            boxes = np.r_[boxes, near]
            examples.add_signs(scene, signs)
            examples.add_others(scene, boxes[_misses(boxes, signs)])

    def finish(self) -> tuple[Network, Network]:
        """Return the scanner and the judge."""
        plan = self._plan
        scanner, judge = (
            Network.untrained(it, plan.recipe.policy(), FIGURES, self._rng)
            for it in (plan.scanner, plan.judge)
        )
        shares = [_EARLY_ROUNDS / plan.rounds for _ in range(plan.rounds)]
        shares.append(1 - sum(shares))
        for k, share in enumerate(shares):
            if k:
                for scene, windows, boxes in self._mistakes(scanner):
                    self._scanned.add_others(scene, windows)
                    self._judged.add_others(scene, boxes)
            scanner = self._train(scanner, self._scanned, share, is_new=not k)
        for k, share in enumerate(shares):
            judge = self._train(judge, self._judged, share, is_new=not k)
        return scanner, judge

    def _train(self, network: Network, examples: Examples, share: float, is_new: bool) -> Network:
        recipe = replace(self._plan.recipe, epochs=1)
        draws = max(round(share * self._plan.steps), 1) * recipe.batch_size
        lesson = examples.lesson(draws, None if is_new else network)
        return train(network, lesson, recipe, self._rng)[0]

    def _mistakes(self, scanner: Network) -> Iterator[tuple[Scene, np.ndarray, np.ndarray]]:
        """Yield scenes, their best windows without a sign, and the boxes made of such windows."""
        search = self._plan.search
        chosen = self._rng.permutation(len(self._items))[:_MOST_SCENES]
        most = min(_MINED // len(chosen), _MOST_PER_SCENE)
        with progress(self._plan.recipe.verbose, "Mining", len(chosen), "scene") as advance:
            for index in chosen.tolist():
                scene, signs = Scene(index, self._items[index]), self._signs[index]
                if index not in self._regions:
                    self._regions[index] = search.regions(scene)
                windows, boxes = search.candidates(
                    scanner, scene, self._regions[index], _LEAST_MINED, most + len(signs)
                )
                wrong = _misses(boxes, signs)
                yield scene, windows[wrong & _misses(windows, signs)], boxes[wrong]
                advance()
