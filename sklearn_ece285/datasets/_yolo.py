"""Scenes with boxes, from YOLO's label files."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from .._boxes import around, check_boxes
from .._images import upright_size
from .._parameters import StrOptions, validate_params
from ._image_folder import SPLITS, images_under
from ._label_files import as_numbers, bunch, by_stem, lines, read_text, stem_of

_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
# Rounding a YOLO box to a few digits can push it this far out, as a share of the image.
_ROUNDING = 0.006
_SPLIT = re.compile(rf"(?:obj_)?({'|'.join(SPLITS)})[\W_]?(?:\d*|data|set)", re.IGNORECASE)


@validate_params(
    {"path": [str, os.PathLike], "long_lines": [StrOptions({"polygon", "box"}), None]},
    prefer_skip_nested_validation=True,
)
def load_yolo(path: str | os.PathLike[str], *, long_lines: str | None = None) -> Bunch:
    """Load a folder of scenes with YOLO label files.

    A scene's labels are in a ``.txt`` file of its name, beside it or under ``labels`` where the
    scene is under ``images``. Each line is a class, then the box's centre, width and height as
    shares of the upright image. A confidence after them is ignored. A scene with no file has no
    sign.

    Parameters
    ----------
    path : str or path-like
        The folder of one split, such as ``train`` or ``images/train``.
    long_lines : {"polygon", "box"}, default=None
        What a line of over six numbers holds, which it does not say itself: a polygon, to be boxed,
        or a box and then key points or a tracker's figures. By default it is an error.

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
    images = by_stem(images_under(str(root), frozenset()), root)
    folders = {Path(image).parent for image in images.values()}
    inner = {part for folder in folders for part in folder.relative_to(root).parts}
    if len(splits := {found[1].lower() for it in inner if (found := _SPLIT.fullmatch(it))}) > 1:
        raise ValueError(f"{root} holds the splits {sorted(splits)}. Pass the folder of one.")
    files = _label_files(folders)
    labelled = {Path(images[key]).parent for key in files.keys() & images.keys()}
    if not labelled:
        raise ValueError(f"No image in {root} has a .txt file of its name, beside it or in labels.")
    if bare := sorted(map(str, folders - labelled)):
        warnings.warn(
            f"No image in {bare[:3]} has labels, so they count as having no sign.", stacklevel=3
        )
    if lost := [it for key, it in files.items() if key not in images and _holds_boxes(it)]:
        warnings.warn(f"{len(lost)} label file(s) match no image, such as {lost[0]}.", stacklevel=3)
    boxes = {
        key: list(_boxes(files[key], upright_size(image), long_lines))
        for key, image in images.items()
        if key in files
    }
    return bunch(images, boxes, target_names=_class_names(root, files))


def _label_files(folders: set[Path]) -> dict[str, Path]:
    """Return the text files that could label images in these folders, by the image's stem."""
    files: dict[str, Path] = {}
    for folder in sorted(folders):
        places, parts = [folder], list(folder.parts)
        if found := [k for k, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]:
            above, below = Path(*parts[: found[-1]]), parts[found[-1] + 1 :]
            places += [it.joinpath(*below) for it in above.glob("[Ll]abels")]
        for place in [*places, *folder.glob("[Ll]abels")]:
            for file in sorted(place.glob("[!.]*.[tT][xX][tT]")):
                first = files.setdefault(stem_of(folder / file.name), file)
                if first != file and _holds_boxes(file) and read_text(first) != read_text(file):
                    raise ValueError(f"{first} and {file} label the same image. Move one away.")
    return files


def _numbers(line: str) -> list[float]:
    spaced = line.replace(";", " ").replace('"', "").split()
    return as_numbers([it.strip(",") for it in spaced] if len(spaced) > 1 else spaced[0].split(","))


def _holds_boxes(file: Path) -> bool:
    try:
        return any(len(_numbers(line)) >= 5 for _, line in lines(file))
    except ValueError:  # someone's notes
        return False


def _boxes(file: Path, size: tuple[int, int], long_lines: str | None) -> Iterator[np.ndarray]:
    for place, line in lines(file):
        if line.startswith("#"):
            continue
        if len(numbers := _numbers(line)) < 5:
            raise ValueError(f"Expected a class, x, y, width and height in {place}: {line[:80]!r}")
        if len(numbers) > 6 and not long_lines:
            raise ValueError(
                f"The {len(numbers)} numbers in {place} could be a polygon, or a box and more. "
                "Pass long_lines='polygon' or long_lines='box'."
            )
        count = (len(numbers) - 1) // 2 if long_lines == "polygon" else 2
        points = np.reshape(numbers[1 : 1 + 2 * count], (count, 2))
        if points.max() > 1.5:
            raise ValueError(f"In {place}, coordinates must be shares of the image, not pixels.")
        box = around(*points) if count == 2 else np.r_[points.min(0), points.max(0)]
        box = np.where(np.abs(box - 0.5) <= 0.5 + _ROUNDING, box.clip(0, 1), box)
        yield check_boxes([[*box * (size * 2), numbers[0]]], place, size=size)


def _class_names(root: Path, labels: dict[str, Path]) -> np.ndarray | None:
    # The list of a split's classes lies at the top of the data set.
    folders = [root]
    while folders[-1].name.lower() == "images" or _SPLIT.fullmatch(folders[-1].name):
        folders.append(folders[-1].parent)
    folders += sorted({file.parent for file in labels.values()})
    for file in (folder / name for folder in folders for name in _NAME_FILES):
        if file.is_file() and file.suffix != ".yaml":
            return np.array([line.strip() for line in read_text(file).rstrip().splitlines()])
        if file.is_file():
            return _names_in_yaml(file)
    return None


def _names_in_yaml(file: Path) -> np.ndarray | None:
    import yaml

    try:
        # This loader keeps every value as text, where another would read a class "no" as False.
        names = yaml.load(read_text(file), yaml.BaseLoader).get("names")
        if isinstance(names, dict):
            names = [names.get(str(k), str(k)) for k in range(max(map(int, names)) + 1)]
    except (yaml.YAMLError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot read the class names in {file}: {error!r}") from error
    return None if names is None else np.array(names, str, ndmin=1)
