"""Decode one image, and bring it to a size."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ._threads import Item, Result, team

Source = str | os.PathLike[str] | IO[bytes]

LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)

# Below this many pixels Python's share of the work is the larger, and threads only queue for it.
_THREADED_PIXELS = 128 * 128


def map_images(
    function: Callable[[Item], Result], items: Iterable[Item], typical: np.ndarray
) -> list[Result]:
    """Apply ``function`` to each item, in threads if a ``typical`` image is large."""
    if typical[..., 0].size < _THREADED_PIXELS:
        return [function(item) for item in items]
    with team() as threads:
        return threads.map(function, items)


def as_list(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike | Image.Image):
        raise ValueError("X must be a sequence of images or paths. Put a single one in a list.")
    if getattr(X, "ndim", 1) == 3 and X.shape[2] in (3, 4) and X.shape[1] > X.shape[2] ** 2 // 2:
        raise ValueError(f"X has shape {X.shape}, that of one colour image. Put it in a list.")
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:  # a table's column of paths
        X = np.asarray(X)[:, 0]
    elif getattr(X, "ndim", 1) == 2:
        raise ValueError(f"X must be a sequence of images or paths, not a {X.shape} matrix.")
    items = list(X)
    if not items:
        raise ValueError("X has no images.")
    return items


def pixels_of(index: int, item: Any) -> np.ndarray:
    """Return the (h, w, 1 or 3) pixels of one element of ``X``."""
    if isinstance(item, str | os.PathLike):
        return read_image(item)
    if isinstance(item, Image.Image):
        return as_rgb(item)
    pixels = np.asarray(item)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if (
        pixels.ndim != 3
        or pixels.shape[2] > 4
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        raise ValueError(
            f"Image {index} must be a path, or numbers of shape (h, w) or (h, w, c) with at most "
            f"4 channels. It has shape {np.shape(item)} and dtype {pixels.dtype}."
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError(f"Image {index} contains NaN or infinity.")
    return over_white(pixels) if pixels.shape[2] in (2, 4) else pixels


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    name = getattr(source, "name", "") if hasattr(source, "read") else source
    try:
        with Image.open(source) as image:
            yield image
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {name}: {error}") from error


def read_image(source: Source) -> np.ndarray:
    """Return the (h, w, 3) uint8 pixels of a file, or raise an error that names it."""
    with _opened(source) as image:
        return as_rgb(image)


def upright_size(path: str) -> tuple[int, int]:
    """Return the width and height that :func:`read_image` would give, if possible undecoded."""
    with _opened(path) as image:
        # Some formats report their size before they are turned, and some after.
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return ImageOps.exif_transpose(image).size if is_turned else image.size


def read_planes(item: Source | Image.Image) -> np.ndarray:
    """Return a grey image as one channel of its own depth, and any other as a viewer shows it."""
    with nullcontext(item) if isinstance(item, Image.Image) else _opened(item) as image:
        if image.mode[0] in "IF" or (image.mode == "L" and not image.has_transparency_data):
            return np.asarray(ImageOps.exif_transpose(image))[..., None]
        return as_rgb(image)


def as_rgb(image: Image.Image) -> np.ndarray:
    """Return what a viewer shows: upright, in 8-bit colour, and white where transparent."""
    is_tiff = image.format == "TIFF"  # other formats open in mode "I" with 16 bits
    image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":  # Pillow's own conversion clips these at 255
        deep = np.asarray(image)
        is_32_bit = image.mode == "F" or (image.mode == "I" and is_tiff)
        if is_32_bit or deep.min() < 0 or deep.max() > 65535:
            raise ValueError("its 32-bit pixels do not say which value is white")
        image = Image.fromarray((deep >> 8).astype(np.uint8))
    if image.has_transparency_data:
        return over_white(np.asarray(image.convert("RGBA")))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def over_white(pixels: np.ndarray) -> np.ndarray:
    """Remove the last channel, which is opacity, by laying the image on white."""
    if pixels.dtype in (np.uint8, np.uint16):
        white = np.iinfo(pixels.dtype).max
    else:
        white = 1 if pixels.max() <= 1 else 255
    opacity = pixels[..., -1:].astype(np.float32) / white
    flat = opacity * pixels[..., :-1] + (1 - opacity) * white
    return (flat if pixels.dtype.kind == "f" else flat.round()).astype(pixels.dtype)


def eight_bit(index: int, item: Any) -> np.ndarray:
    """Return a path, a Pillow image or an array as (h, w, 3) uint8 pixels."""
    pixels = pixels_of(index, item)
    # A photograph of 16 bits has highlights past 12. Anything less does not say its depth.
    if pixels.dtype == np.uint16 and pixels.max() >= 2**12:
        pixels = (pixels >> 8).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        low, high = float(pixels.min()), float(pixels.max())
        # Resampling overshoots a little at both ends.
        white = 1 if pixels.dtype.kind in "bf" and high <= 1.25 else 255
        if low < -0.25 * white or high > 1.25 * white:
            raise ValueError(
                f"The pixels of scene {index} run from {low:g} to {high:g}. They must be 0-255, "
                "floats in 0-1, or fill 16 bits."
            )
        pixels = (pixels * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))


def as_shape(size: int | tuple[int, int]) -> tuple[int, int]:
    """Return the height and width that ``size`` stands for."""
    sides = np.atleast_1d(size)
    if sides.shape not in ((1,), (2,)) or sides.dtype.kind not in "iu" or sides.min() < 1:
        raise ValueError(f"size must be a positive integer or a pair of them, not {size!r}.")
    return int(sides[0]), int(sides[-1])


def resize(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resample (h, w, 1 or 3) pixels bicubically. They stay uint8 or else become float32."""

    def resampled(plane: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC))

    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return resampled(pixels)
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.float32)
    planes = np.dstack([resampled(plane) for plane in np.moveaxis(pixels, 2, 0)])
    # Cubic interpolation overshoots at edges, which would take 0–1 pixels out of their range.
    return planes if planes.dtype == np.uint8 else planes.clip(pixels.min(), pixels.max())


def crop(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Cut the centre out of (h, w, c) pixels, first enlarging an image that is too small."""
    sides, wanted = np.array(pixels.shape[:2]), np.array(shape)
    zoom = max((wanted / sides).max(), 1)
    kept = np.maximum((wanted / zoom).round().astype(int), 1)
    top, left = (sides - kept) // 2
    return resize(pixels[top : top + kept[0], left : left + kept[1]], shape)
