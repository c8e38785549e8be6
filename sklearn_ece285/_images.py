"""Decode one image, and bring it to a size."""

import os
from collections.abc import Callable, Iterable
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ._threads import Item, Result, team

Source = str | os.PathLike[str] | IO[bytes]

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


def read_image(source: Source) -> np.ndarray:
    """Return the (h, w, 3) uint8 pixels of a file, or raise an error that names it."""
    name = getattr(source, "name", "") if hasattr(source, "read") else source
    try:
        with Image.open(source) as image:
            return as_rgb(image)
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {name}: {error}") from error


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
