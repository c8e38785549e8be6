"""Which samples are trained on and held out, whatever their order and repeats."""

import numpy as np

from ._pixels import blocks


def by_content(images: np.ndarray) -> np.ndarray:
    """Return the order that sorts images by their bytes."""
    flat = np.ascontiguousarray(images).reshape(len(images), -1)
    return np.argsort(flat.view(f"V{flat[0].nbytes}")[:, 0], kind="stable")


def merge_repeats(
    images: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows of distinct samples with weight, ordered by content, and their weights.

    A sample repeated k times and one of weight k then give the same network. The third result
    says which of those rows stands for each sample, or -1 for a sample with no weight.
    """
    flat, order = images.reshape(len(images), -1), by_content(images)
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[weights[order] > 0]
    new = np.r_[True, np.diff(labels[order]) != 0]
    for block in blocks(images, len(order) - 1):
        new[1:][block] |= (flat[order[1:][block]] != flat[order[:-1][block]]).any(1)
    copies = np.full(len(images), -1)
    copies[order] = np.cumsum(new) - 1
    return order[new], np.add.reduceat(weights[order], np.flatnonzero(new)), copies


def hold_out(
    labels: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark about ``share`` of each class, in whole groups, leaving some of each to train on."""
    _, first, groups, sizes = np.unique(groups, True, True, True)
    strata = labels[first]
    strata[groups[labels != strata[groups]]] = -1  # groups that mix classes
    held = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        totals = np.cumsum(sizes[members])
        if len(members) > 1:
            held[members[: 1 + np.abs(totals[:-1] - share * totals[-1]).argmin()]] = True
    mask = held[groups]
    if not mask.any() or len(np.unique(labels[~mask])) < len(np.unique(labels)):
        raise ValueError(
            f"validation_split={share} cannot hold out whole groups and keep every class for "
            f"training: there are only {len(sizes)} groups or distinct samples."
        )
    return mask
