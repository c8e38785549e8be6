"""Checks of the images and label maps that the caller passes to the segmenter."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ..._images import as_list, read_planes

# The targets of a step hold a number for each pixel and class.
_MOST_CLASSES = 2**12


def check_images(X: Any, channels: int | None = None) -> list[np.ndarray]:
    """Return (h, w, c) arrays that all have one number of channels."""
    items = as_list(X)
    # A file is a photograph, but an array may have any channels, none of them opacity.
    is_file = [isinstance(it, str | os.PathLike | Image.Image) for it in items]
    images = [
        read_planes(it) if file else np.asarray(it) for it, file in zip(items, is_file, strict=True)
    ]
    if not channels and any(
        file and it.shape[2] == 3 for it, file in zip(images, is_file, strict=True)
    ):
        channels = 3
    for index, image in enumerate(images):
        if is_file[index] and channels == 3 and image.dtype == np.uint8:
            image = np.broadcast_to(image, (*image.shape[:2], 3))
        image = image[..., None] if image.ndim == 2 else image
        if image.ndim != 3 or not image.size or image.dtype.kind not in "buif":
            raise ValueError(
                f"Image {index} must be numbers of shape (h, w) or (h, w, c). It has shape "
                f"{image.shape} and dtype {image.dtype}."
            )
        if image.dtype.kind == "f" and not np.isfinite(image).all():
            raise ValueError(f"Image {index} contains NaN or infinity.")
        channels = channels or image.shape[2]
        if image.shape[2] != channels:
            raise ValueError(
                f"Image {index} has {image.shape[2]} channels on its last axis, not {channels}."
            )
        images[index] = image
    return images


def check_maps(y: Any, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return an (h, w) array of labels for each image."""
    if not hasattr(y, "__len__") or len(y) != len(images):
        raise ValueError(f"y must have a map of labels for each of the {len(images)} images.")
    maps = []
    for index, (item, image) in enumerate(zip(y, images, strict=True)):
        labels = np.asarray(item)
        if np.ma.is_masked(item) or (labels.dtype == object and len({*map(type, labels.flat)}) > 1):
            raise ValueError(
                f"The labels of image {index} are masked, or of several types. Give unlabelled "
                "pixels a label of their own, and pass it as ignore_label."
            )
        labels = labels[..., 0] if labels.shape[2:] == (1,) else labels
        if labels.shape != image.shape[:2]:
            raise ValueError(
                f"Image {index} has the height and width {image.shape[:2]}, but its labels have "
                f"shape {labels.shape}. y needs one label for each pixel, not a colour or a path."
            )
        maps.append(labels)
    return maps


def is_ignored(labels: np.ndarray, ignore_label: Any) -> np.ndarray:
    is_set = isinstance(ignore_label, set | frozenset)
    ignored = np.atleast_1d(
        [] if ignore_label is None else list(ignore_label) if is_set else ignore_label
    )
    if ignored.size and isinstance(ignored.flat[0], str) != isinstance(labels.flat[0], str):
        raise ValueError(
            f"ignore_label={ignore_label!r} cannot match labels such as {labels.flat[0]!r}."
        )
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
