"""Labelled images from a folder per class."""

import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from pathlib import Path, PurePath

import numpy as np
from sklearn.utils import Bunch

from .._images import as_shape, map_images, read_image, resize
from .._parameters import Interval, validate_params
from .._progress import progress

# HEIC is listed although Pillow needs a plug-in for it: an error beats photographs left out.
_SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"}
_SUFFIXES |= {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}

# GTSRB names a frame track_frame, and its copies class_track_frame.
_GTSRB_NAME = re.compile(r"((?:\d{5}_)?\d{5})_\d{5}")

SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


@validate_params(
    {
        "path": [str, os.PathLike],
        "size": [Interval(Integral, 1, None, closed="left"), tuple, list, None],
        "max_gigabytes": [Interval(Real, 0, np.inf, closed="right")],
        "verbose": ["verbose"],
    },
    prefer_skip_nested_validation=True,
)
def load_image_folder(
    path: str | os.PathLike[str],
    *,
    size: int | tuple[int, int] | None = None,
    max_gigabytes: float = 4.0,
    verbose: int = 0,
) -> Bunch:
    """Load images that are sorted into one folder per class.

    Every image is returned as a viewer shows it: upright, in 8-bit colour, and white where it is
    transparent. Hidden files, files that are not images and empty folders are skipped. An image
    that cannot be decoded is an error that names it.

    Parameters
    ----------
    path : str or path-like
        The folder that holds the classes' folders. Those may have folders of their own.
    size : int or (height, width), default=None
        Resize each image as it is read, so that large photographs fit in memory.
    max_gigabytes : float, default=4.0
        Stop with an error once the decoded images pass this size.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        images : ndarray
            (n, h, w, 3) uint8 if all have one size, or else n objects, each (h, w, 3) uint8.
        target : ndarray of shape (n,)
            Indices into ``target_names``.
        target_names : ndarray of str
            The folders' names, with numbers in numerical order.
        groups : ndarray of shape (n,)
            Frames of one physical sign share a group if they are named as in GTSRB, such as
            ``00012_00029.ppm``. Any other image is a group by itself.
        filenames : ndarray of str
            The images' paths.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> from sklearn_ece285.datasets import load_image_folder
    >>> with tempfile.TemporaryDirectory() as root:
    ...     for colour in ("red", "blue"):
    ...         pathlib.Path(root, colour).mkdir()
    ...         Image.new("RGB", (40, 30), colour).save(pathlib.Path(root, colour, "a.png"))
    ...     data = load_image_folder(root)
    >>> data.images.shape, data.target_names.tolist()
    ((2, 30, 40, 3), ['blue', 'red'])
    """
    classes = _list_classes(Path(path).expanduser())
    files = [file for members in classes.values() for file in members]
    return Bunch(
        images=read_all(files, read_image, size, max_gigabytes, verbose),
        target=np.repeat(np.arange(len(classes)), [len(members) for members in classes.values()]),
        target_names=np.array([unicodedata.normalize("NFC", folder.name) for folder in classes]),
        groups=find_groups(files),
        filenames=np.array(files),
    )


def _natural(name: str) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name))
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name


def entries(folder: str | Path) -> tuple[list[str], list[str]]:
    """Return the paths of a folder's visible images, and of its visible folders."""
    with os.scandir(folder) as scan:
        visible = [it for it in scan if it.name[0] != "." and it.name not in _SYSTEM_FOLDERS]
    images: list[str] = []
    folders: list[str] = []
    for entry in sorted(visible, key=lambda it: _natural(it.name)):
        if entry.is_dir():
            folders.append(entry.path)
        elif is_image_name(entry.name):
            images.append(entry.path)
    return images, folders


def images_under(folder: str, seen: frozenset[str]) -> list[str]:
    real = os.path.realpath(folder)
    if real in seen:  # a link back up the tree
        return []
    images, folders = entries(folder)
    return images + [file for inner in folders for file in images_under(inner, seen | {real})]


def _list_classes(root: Path) -> dict[Path, list[str]]:
    loose, folders = entries(root)
    seen = frozenset({os.path.realpath(root)})
    classes = {Path(folder): files for folder in folders if (files := images_under(folder, seen))}
    if not classes:
        raise ValueError(f"Found no folder of images in {root}. Give each class its own folder.")
    _refuse_splits(root, classes)
    if loose:
        warnings.warn(
            f"Left out {len(loose)} image(s) in no class's folder, such as {loose[0]}.",
            stacklevel=4,
        )
    return classes


def _refuse_splits(root: Path, classes: dict[Path, list[str]]) -> None:
    """Refuse train/cat, train/dog, test/cat, test/dog, whose classes would be train and test."""
    inner: Counter[str] = Counter()
    for folder, files in classes.items():
        if os.path.dirname(files[0]) != str(folder):
            inner.update({Path(file).relative_to(folder).parts[0] for file in files})
    repeated = sorted(name for name, count in inner.items() if count > 1)
    is_split = len({folder.name.lower() for folder in classes} & SPLITS) > 1
    if len(repeated) > 1 or (is_split and inner):
        raise ValueError(
            f"The classes in {root} could be {[folder.name for folder in classes][:3]} or the "
            f"folders inside them, {(repeated or sorted(inner))[:3]}. Pass the folder that "
            "directly holds the classes, or give the inner folders names of their own."
        )


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _SUFFIXES


def find_groups(files: Sequence[str]) -> np.ndarray:
    """Number the physical signs that the files show."""
    numbers: dict[object, int] = {}

    def sign(file: str) -> object:
        named = _GTSRB_NAME.fullmatch(PurePath(file).stem)
        return (os.path.dirname(file), named[1]) if named else file

    return np.array([numbers.setdefault(sign(file), len(numbers)) for file in files])


def read_all(
    files: Sequence[str],
    read: Callable[[str], np.ndarray],
    size: int | tuple[int, int] | None,
    max_gigabytes: float,
    verbose: int,
) -> np.ndarray:
    """Return one array of the images: numeric if they have one shape, or else of objects."""
    shape = None if size is None else as_shape(size)
    held = 0

    def keep(pixels: np.ndarray) -> np.ndarray:
        nonlocal held
        pixels = resize(pixels, shape) if shape else pixels
        held += pixels.nbytes
        if held > max_gigabytes * 1e9:
            raise ValueError(
                f"The images take more than max_gigabytes={max_gigabytes}. Pass size=32, for "
                "example, to shrink each as it is read, or raise the limit."
            )
        advance()
        return pixels

    with progress(verbose, "Reading", len(files), "image") as advance:
        first = read(files[0])
        images = [keep(first), *map_images(lambda file: keep(read(file)), files[1:], first)]
    if len({image.shape for image in images}) == 1:
        return np.stack(images)
    return np.fromiter(images, dtype=object, count=len(images))
