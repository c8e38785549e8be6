"""Checks of the images and label maps that the caller passes to the segmenter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._images import as_list, pixels_of

# A map with more is a photograph, or was smoothed or saved as JPEG.
_MOST_CLASSES = 2**12


def check_images(X: Any, channels: int | None = None) -> list[np.ndarray]:
    """Return (h, w, c) arrays that all have one number of channels."""
    images = []
    for index, item in enumerate(as_list(X)):
        # A file is a photograph, but an array may have any channels, none of them opacity.
        image = (
            np.asarray(item)
            if np.ndim(item) and not hasattr(item, "getbands")
            else pixels_of(index, item)
        )
        image = image[..., None] if image.ndim == 2 else image
        if image.ndim != 3 or not image.size or image.dtype.kind not in "buif":
            raise ValueError(
                f"Image {index} must be numbers of shape (h, w) or (h, w, c). It has shape "
                f"{np.shape(item)} and dtype {image.dtype}."
            )
        if image.dtype.kind == "f" and not np.isfinite(image).all():
            raise ValueError(f"Image {index} contains NaN or infinity.")
        channels = channels or image.shape[2]
        if image.shape[2] != channels:
            raise ValueError(
                f"Image {index} has {image.shape[2]} channels on its last axis, not {channels}."
            )
        images.append(image)
    return images


def check_maps(y: Any, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return an (h, w) array of labels for each image."""
    if not hasattr(y, "__len__") or len(y) != len(images):
        raise ValueError(f"y must have a map of labels for each of the {len(images)} images.")
    maps = []
    for index, (item, image) in enumerate(zip(y, images, strict=True)):
        labels = np.asarray(item)
        labels = labels[..., 0] if labels.shape[2:] == (1,) else labels
        if labels.shape != image.shape[:2]:
            raise ValueError(
                f"Image {index} has the height and width {image.shape[:2]}, but its labels have "
                f"shape {labels.shape}. y needs one label for each pixel, not a colour or a path."
            )
        maps.append(labels)
    return maps


def is_ignored(labels: np.ndarray, ignore_label: Any) -> np.ndarray:
    ignored = np.atleast_1d([] if ignore_label is None else ignore_label)
    found = np.isin(labels, ignored)
    if labels.dtype.kind == ignored.dtype.kind == "f" and np.isnan(ignored).any():
        found |= np.isnan(labels)
    return found


def encode(maps: Sequence[np.ndarray], ignore_label: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the classes, and the maps as indices. An ignored pixel gets the one after the last."""
    values = np.unique(np.concatenate([np.unique(labels) for labels in maps]))
    ignored = is_ignored(values, ignore_label)
    classes = values[~ignored]
    if (
        classes.dtype.kind == "f"
        and (odd := ~np.isfinite(classes) | (classes != classes.round())).any()
    ):
        raise ValueError(f"Labels must be classes, but y has the value {classes[odd][0]}.")
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise ValueError(
            f"Fitting needs from 2 to {_MOST_CLASSES} classes besides ignore_label, and y has "
            f"{len(classes)}."
        )
    codes = np.where(ignored, len(classes), np.cumsum(~ignored) - 1)
    codes = codes.astype(np.min_scalar_type(len(classes)))
    return classes, [codes[np.searchsorted(values, labels)] for labels in maps]
