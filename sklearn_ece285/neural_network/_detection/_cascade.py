"""From a scene to the boxes of its signs, through two networks.

The small *scanner* looks everywhere and misses little. The larger *judge* sees the best of its
boxes at twice the resolution, and looks again at each box that it has moved.
"""

from dataclasses import dataclass

import numpy as np

from ..._boxes import sides, suppress
from .._network import Network
from ._scene import Scene
from ._search import Candidates, propose, score_regions, slide
from ._windows import examine

# Candidates below this logit, a probability of 2%, go no further.
LEAST_LOGIT = -4.0
# A third of what the judge learns from are signs, and a twentieth of what it is asked about. This
# is the difference, as a logit.
_PRIOR = -2.3
# The judge sees one of any candidates that overlap by more than this.
_SAME_CANDIDATE = 0.55
_LEAST_JUDGED = 400


@dataclass(frozen=True)
class Search:
    """Where to look: by which ``method``, for signs with sizes within ``limits``."""

    method: str
    limits: tuple[float, float]

    def regions(self, scene: Scene) -> np.ndarray | None:
        """Return the part of the search that no network changes."""
        return propose(scene, self.limits) if self.method == "proposals" else None

    def candidates(
        self, scanner: Network, scene: Scene, regions: np.ndarray | None, least: float, most: int
    ) -> Candidates:
        if regions is None:
            windows, boxes = slide(scanner, scene, self.limits, least)
        else:
            windows, boxes = score_regions(scanner, scene, regions, least)
        kept = suppress(boxes, boxes[:, 4], _SAME_CANDIDATE, most)
        return windows[kept], boxes[kept]


def detect(
    search: Search, scanner: Network, judge: Network, scene: Scene, max_overlap: float, most: int
) -> np.ndarray:
    """Return boxes within the scene, each with the logit that it holds a sign, best first."""
    # A sign draws several candidates, and most candidates are no sign.
    judged = max(4 * most, _LEAST_JUDGED)
    _, boxes = search.candidates(scanner, scene, search.regions(scene), LEAST_LOGIT, judged)
    first = examine(judge, scene, boxes)
    first = first[first[:, 4] > LEAST_LOGIT]
    boxes = examine(judge, scene, first)
    boxes[:, 4] += _PRIOR
    boxes[:, :4] = boxes[:, :4].clip(0, scene.size * 2)
    boxes = boxes[(sides(boxes) >= 1).all(1)]
    return boxes[suppress(boxes, boxes[:, 4], max_overlap, most, of_smaller=True)]
