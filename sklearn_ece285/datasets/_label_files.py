"""What the readers of box labels share: the lines of a file, and the scenes that they name."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from .._boxes import ragged


def read_text(file: Path) -> str:
    from charset_normalizer import from_path

    text = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise ValueError(f"{file} is not text. Save it as UTF-8.")
    return str(text)


def lines(file: Path) -> Iterator[tuple[str, str]]:
    """Yield each line that says something, after its place in words."""
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if line.strip(' \t;,"\x1a') and not line.startswith("sep="):
            yield f"line {number} of {file}", line.strip(" ")


def as_numbers(fields: list[str]) -> list[float]:
    """Return the fields as numbers, or no numbers if one is something else."""
    try:
        return [float(field.replace(",", ".")) for field in fields]
    except ValueError:
        return []


def key_of(path: str | Path) -> str:
    """Systems differ in case, and in how they compose accents."""
    return unicodedata.normalize("NFC", str(path)).lower()


def stem_of(file: str | Path) -> str:
    return key_of(os.path.splitext(file)[0])


def by_stem(files: Iterable[str], folder: Path) -> dict[str, str]:
    images: dict[str, str] = {}
    for file in files:
        if (first := images.setdefault(stem_of(file), file)) != file:
            raise ValueError(f"{first} and {file} would share their labels. Move one away.")
    if not images:
        raise ValueError(f"Found no image in {folder}.")
    return images


def bunch(images: dict[str, str], boxes: dict[str, list[np.ndarray]], **more: object) -> Bunch:
    """A line that is there twice is one sign."""
    stacks = (np.concatenate([np.empty((0, 5)), *boxes.get(key, [])]) for key in images)
    distinct = [it[np.sort(np.unique(it, axis=0, return_index=True)[1])] for it in stacks]
    return Bunch(images=np.array(list(images.values())), boxes=ragged(distinct), **more)
