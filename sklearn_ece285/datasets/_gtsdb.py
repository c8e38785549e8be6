"""Scenes with boxes, from one table such as GTSDB's ``gt.txt``."""

import csv
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
from sklearn.utils import Bunch

from .._boxes import HEADINGS, check_boxes, find_columns
from .._images import upright_size
from .._parameters import validate_params
from ._image_folder import entries
from ._label_files import as_numbers, bunch, by_stem, key_of, lines, stem_of

# The three that GTSDB's competition scored, by GTSRB's classes.
_CATEGORIES = {
    "prohibitory": (0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 15, 16),
    "danger": (11, *range(18, 32)),
    "mandatory": tuple(range(33, 41)),
}
# What a header may call the scene's column, the likeliest first.
_NAME = (
    "(image)?filename",
    "(file|image|img)(name|path)?|path",
    "(image|img|scene)(no|id)?",
    "name",
    "id|no",
)


@validate_params({"path": [str, os.PathLike]}, prefer_skip_nested_validation=True)
def load_gtsdb(path: str | os.PathLike[str]) -> Bunch:
    """Load a folder of scenes whose boxes are listed as in GTSDB's ``gt.txt``.

    Each line is ``name;left;top;right;bottom;class``. Commas, tabs or spaces may stand for the
    semicolons, and a header may name the columns. The extension of a name is ignored, since
    scenes are often converted. A scene with no line has no sign.

    Parameters
    ----------
    path : str or path-like
        The label file, or the folder that holds ``gt.txt``. The scenes lie beside that file, or
        in the folders that its names lead to.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        images : ndarray of str
            The scenes' paths, which :class:`~sklearn_ece285.SignDetector` takes as they are.
        boxes : ndarray of objects
            For each scene a (k, 5) array: left, top, right, bottom, class.
        categories : dict
            GTSRB's classes of prohibitory, danger and mandatory signs.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> from sklearn_ece285.datasets import load_gtsdb
    >>> with tempfile.TemporaryDirectory() as root:
    ...     Image.new("RGB", (80, 60)).save(pathlib.Path(root, "00000.jpg"))
    ...     _ = pathlib.Path(root, "gt.txt").write_text("00000.ppm;10;20;30;40;14")
    ...     load_gtsdb(root).boxes[0].tolist()
    [[10.0, 20.0, 30.0, 40.0, 14.0]]
    """
    file = Path(path).expanduser().absolute()
    file = file / "gt.txt" if file.is_dir() else file
    rows = [
        (place, name, _located(name, file.parent), numbers) for place, name, numbers in _rows(file)
    ]
    if not rows:
        raise ValueError(f"{file} lists no scene.")
    folders = sorted({found.parent for _, _, found, _ in rows})
    images = by_stem((image for folder in folders for image in entries(folder)[0]), folders[0])
    boxes: dict[str, list[np.ndarray]] = {}
    written: dict[str, PureWindowsPath] = {}
    size = cache(upright_size)
    for place, name, found, numbers in rows:
        key = key_of(found) if key_of(found) in images else stem_of(found)
        if key not in images:
            raise ValueError(f"In {place}, {name} names no image in {found.parent}.")
        if written.setdefault(key, PureWindowsPath(name).parent) != PureWindowsPath(name).parent:
            raise ValueError(
                f"In {place}, {name} and a name in {written[key]} both lead to {images[key]}."
            )
        if numbers:
            box = check_boxes([numbers], f"{place} ({name})", size=size(images[key]))
            boxes.setdefault(key, []).append(box)
    return bunch(images, boxes, categories=dict(_CATEGORIES))


def _located(name: str, folder: Path) -> Path:
    """Follow a name from the label file's folder. If it leads nowhere, it is of another machine."""
    found = Path(os.path.normpath(folder / name.replace("\\", "/")))
    return found if os.path.isdir(found.parent) else folder / found.name


def _fields(line: str) -> list[str]:
    delimiter = next((it for it in ";\t," if line.count(it) >= 5), " ")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    # A spreadsheet that did not split a line saves all of it in quotes.
    is_wrapped = len(cells) == 1 and cells[0] != line
    return _fields(cells[0]) if is_wrapped else [cell.strip() for cell in cells]


def _rows(file: Path) -> Iterator[tuple[str, str, list[float]]]:
    """Yield a place, a name, and five numbers, or none for a scene that is listed as empty."""
    order, width = list(range(6)), 6
    for place, line in lines(file):
        fields = _fields(line)
        if named := find_columns(_fields(line.lstrip("# ")), [_NAME, *HEADINGS[:5]], place):
            order, width = named, len(_fields(line.lstrip("# ")))
            continue
        fits = len(fields) > max(order) and not any(fields[width:])
        name, *values = [fields[k] for k in order] if fits else [""]
        if name and ((numbers := as_numbers(values)) or not any(values)):
            # "#a.jpg" may be a file's name, or a line that was commented out.
            if name[0] != "#" or any(file.parent.glob("#*")):
                yield place, name, numbers
        elif not line.startswith("#"):
            raise ValueError(f"Expected name;left;top;right;bottom;class in {place}: {line[:80]!r}")
