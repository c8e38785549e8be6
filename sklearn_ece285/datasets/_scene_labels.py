"""Scenes with boxes, from GTSDB's and YOLO's label files."""

import csv
import os
import re
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
from sklearn.utils import Bunch

from .._boxes import around, check_boxes, ragged
from .._images import upright_size
from .._parameters import validate_params
from ._image_folder import SPLITS, entries, images_under

# The three that GTSDB's competition scored, by GTSRB's classes.
_CATEGORIES = {
    "prohibitory": (0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 15, 16),
    "danger": (11, *range(18, 32)),
    "mandatory": tuple(range(33, 41)),
}
# A header may put the columns in another order. These are the names that each goes by.
_HEADINGS = (
    r"(file|image|img|scene)?(file)?(name|no|id|path)?",
    r"left(col)?|(roi)?x1|xmin",
    r"top(row)?|(roi)?y1|ymin",
    r"right(col)?|(roi)?x2|xmax",
    r"bottom(row)?|(roi)?y2|ymax",
    r"(class|label|category)(id)?",
)
_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
# Rounding a YOLO box to a few digits can push it this far out, as a share of the image.
_ROUNDING = 0.006

_path_only = validate_params({"path": [str, os.PathLike]}, prefer_skip_nested_validation=True)


@_path_only
def load_gtsdb(path: str | os.PathLike[str]) -> Bunch:
    """Load a folder of scenes whose boxes are listed as in GTSDB's ``gt.txt``.

    Each line is ``name;left;top;right;bottom;class``. Commas, tabs or spaces may stand for the
    semicolons, and a header may name the columns. The extension of a name is ignored, since
    scenes are often converted. A scene with no line has no sign.

    Parameters
    ----------
    path : str or path-like
        The label file, or the folder that holds ``gt.txt``. The scenes lie beside that file.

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
    file = Path(path).expanduser()
    file = file / "gt.txt" if file.is_dir() else file
    rows = list(_gtsdb_rows(file))
    images = _by_stem(entries(file.parent)[0], file.parent)
    boxes: dict[Path, list[np.ndarray]] = {key: [] for key in images}
    for place, name, numbers in rows:
        key = _stem(file.parent / PureWindowsPath(name).name)
        if key not in images:
            raise ValueError(f"In {place}, {name} names no image in {file.parent}.")
        boxes[key].append(
            check_boxes([numbers], f"{place} ({name})", size=upright_size(images[key]))
        )
    return _bunch(images, boxes, categories=dict(_CATEGORIES))


@_path_only
def load_yolo(path: str | os.PathLike[str]) -> Bunch:
    """Load a folder of scenes with YOLO label files.

    A scene's labels are in a ``.txt`` file of its name, beside it or under ``labels`` where the
    scene is under ``images``. Each line is a class, then the box's centre, width and height as
    shares of the upright image. A confidence after them is ignored, and a polygon gives the box
    around it. A scene with no file has no sign.

    Parameters
    ----------
    path : str or path-like
        The folder of one split, such as ``train`` or ``images/train``.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        images, boxes
            As :func:`load_gtsdb` returns them, in pixels.
        target_names : ndarray of str or None
            From ``classes.txt``, ``obj.names``, ``data.yaml`` or ``dataset.yaml``, if the data
            set has one.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> from sklearn_ece285.datasets import load_yolo
    >>> with tempfile.TemporaryDirectory() as root:
    ...     Image.new("RGB", (80, 60)).save(pathlib.Path(root, "road.jpg"))
    ...     _ = pathlib.Path(root, "road.txt").write_text("3 0.25 0.5 0.25 0.5")
    ...     load_yolo(root).boxes[0].tolist()
    [[10.0, 15.0, 30.0, 45.0, 3.0]]
    """
    root = Path(os.path.abspath(Path(path).expanduser()))
    images = _by_stem(images_under(str(root), frozenset()), root)
    folders = {key.parent for key in images}
    splits = {part.lower() for it in folders for part in it.relative_to(root).parts} & SPLITS
    if len(splits) > 1:
        raise ValueError(f"{root} holds the splits {sorted(splits)}. Pass the folder of one.")
    files = _label_files({Path(image).parent for image in images.values()})
    if not files.keys() & images.keys():
        raise ValueError(f"No image in {root} has a .txt file of its name, beside it or in labels.")
    if lost := [it for key, it in files.items() if key not in images and _holds_boxes(it)]:
        warnings.warn(f"{len(lost)} label file(s) match no image, such as {lost[0]}.", stacklevel=3)
    boxes = {
        key: list(_yolo_boxes(files[key], upright_size(image))) if key in files else []
        for key, image in images.items()
    }
    return _bunch(images, boxes, target_names=_class_names(root, files))


def _read(file: Path) -> str:
    from charset_normalizer import from_path

    text = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise ValueError(f"{file} is not text. Save it as UTF-8.")
    return str(text)


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    """Yield each line that says something, after its place in words."""
    for number, line in enumerate(_read(file).splitlines(), 1):
        if line.strip(' \t;,"\x1a') and not line.lstrip().startswith(("#", "sep=")):
            yield f"line {number} of {file}", line.strip()


def _numbers(fields: list[str]) -> list[float] | None:
    try:
        return [float(field.replace(",", ".")) for field in fields]
    except ValueError:
        return None


def _stem(file: str | Path) -> Path:
    return Path(unicodedata.normalize("NFC", os.path.splitext(file)[0]))


def _by_stem(files: list[str], folder: Path) -> dict[Path, str]:
    images: dict[Path, str] = {}
    for file in files:
        if (first := images.setdefault(_stem(file), file)) != file:
            raise ValueError(f"{first} and {file} would share their labels. Move one away.")
    if not images:
        raise ValueError(f"Found no image in {folder}.")
    return images


def _bunch(images: dict[Path, str], boxes: dict[Path, list[np.ndarray]], **more: object) -> Bunch:
    """A line that is there twice is one sign."""
    stacks = (np.concatenate([np.empty((0, 5)), *boxes[key]]) for key in images)
    distinct = [it[np.sort(np.unique(it, axis=0, return_index=True)[1])] for it in stacks]
    return Bunch(images=np.array(list(images.values())), boxes=ragged(distinct), **more)


def _gtsdb_rows(file: Path) -> Iterator[tuple[str, str, list[float]]]:
    order, width = list(range(6)), 6
    for place, line in _lines(file):
        delimiter = next((it for it in ";\t," if line.count(it) >= 5), " ")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        fields = [cell.strip() for cell in cells]
        words = [re.sub(r"[\W_]", "", field.lower()) for field in fields]
        named = [[k for k, it in enumerate(words) if it and re.fullmatch(h, it)] for h in _HEADINGS]
        if all(named):
            order, width = [it[-1] for it in named], len(fields)
            continue
        fits = len(fields) > max(order) and not any(fields[width:])
        if not fits or not (numbers := _numbers([fields[k] for k in order[1:]])):
            raise ValueError(f"Expected name;left;top;right;bottom;class in {place}: {line[:80]!r}")
        yield place, fields[order[0]], numbers


def _label_files(folders: set[Path]) -> dict[Path, Path]:
    """Return the text files that could label images in these folders, by the image's stem."""
    files: dict[Path, Path] = {}
    for folder in sorted(folders):
        places, parts = [folder], list(folder.parts)
        if found := [k for k, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]:
            above, below = Path(*parts[: found[-1]]), parts[found[-1] + 1 :]
            places += [it.joinpath(*below) for it in above.glob("[Ll]abels")]
        for place in [*places, *folder.glob("[Ll]abels")]:
            for file in sorted(place.glob("[!.]*.[tT][xX][tT]")):
                first = files.setdefault(_stem(folder / file.name), file)
                if first != file and _holds_boxes(file) and _read(first) != _read(file):
                    raise ValueError(f"{first} and {file} label the same image. Move one away.")
    return files


def _holds_boxes(file: Path) -> bool:
    return any(len(_numbers(line.split()) or ()) >= 5 for _, line in _lines(file))


def _yolo_boxes(file: Path, size: tuple[int, int]) -> Iterator[np.ndarray]:
    for place, line in _lines(file):
        spaced = line.replace(";", " ").split()
        fields = [it.strip(",") for it in spaced] if len(spaced) > 1 else line.split(",")
        numbers = _numbers(fields) or []
        if len(numbers) < 5 or (len(numbers) > 6 and len(numbers) % 2 == 0):
            raise ValueError(f"Expected a class, x, y, width and height in {place}: {line[:80]!r}")
        points = np.reshape(numbers[1 : 5 if len(numbers) == 6 else None], (-1, 2))
        if points.max() > 1.5:
            raise ValueError(f"In {place}, coordinates must be shares of the image, not pixels.")
        box = (
            around(points[0], points[1])
            if len(points) == 2
            else np.r_[points.min(0), points.max(0)]
        )
        box = np.where(np.abs(box - 0.5) <= 0.5 + _ROUNDING, box.clip(0, 1), box)
        yield check_boxes([[*box * (size * 2), numbers[0]]], place, size=size)


def _class_names(root: Path, labels: dict[Path, Path]) -> np.ndarray | None:
    # The list of a split's classes lies at the top of the data set.
    folders = [root]
    while folders[-1].name.lower() in {*SPLITS, "images", "obj_train_data"}:
        folders.append(folders[-1].parent)
    folders += sorted({file.parent for file in labels.values()})
    for file in (folder / name for folder in folders for name in _NAME_FILES):
        if file.is_file() and file.suffix != ".yaml":
            return np.array([line.strip() for line in _read(file).rstrip().splitlines()])
        if file.is_file():
            return _names_in_yaml(file)
    return None


def _names_in_yaml(file: Path) -> np.ndarray:
    import yaml

    try:
        # This loader keeps every value as text, where another would read a class "no" as False.
        names = yaml.load(_read(file), yaml.BaseLoader)["names"]
        if isinstance(names, dict):
            names = [names.get(str(k), str(k)) for k in range(max(map(int, names)) + 1)]
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot read the class names in {file}: {error!r}") from error
    return np.array(names, str, ndmin=1)
