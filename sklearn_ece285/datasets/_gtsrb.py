"""The German Traffic Sign Recognition Benchmark."""

import csv
import io
import os
from numbers import Integral
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
from sklearn.datasets import get_data_home
from sklearn.utils import Bunch

from .._images import read_image
from .._parameters import Interval, StrOptions, validate_params
from ._image_folder import find_groups, is_image_name, read_all

_URL = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/"

_ARCHIVES = {
    "train": ("GTSRB-Training_fixed.zip", "513f3c79a4c5141765e10e952eaa2478"),
    "test": ("GTSRB_Final_Test_Images.zip", "c7e4e6327067d32654124b0fe9e82185"),
    "test labels": ("GTSRB_Final_Test_GT.zip", "fe31e9c9270bbcd7b84b7f21a9d9d9e5"),
}

_NAMES = (
    "limit 20, limit 30, limit 50, limit 60, limit 70, limit 80, end of limit 80, limit 100, "
    "limit 120, no overtaking, no overtaking by lorries, priority at next junction, priority road, "
    "give way, stop, no vehicles, no lorries, no entry, danger, bend left, bend right, "
    "double bend, uneven road, slippery road, road narrows, road works, traffic lights, "
    "pedestrians, children, cyclists, snow, animals, end of all limits, turn right, turn left, "
    "ahead only, ahead or right, ahead or left, keep right, keep left, roundabout, "
    "end of no overtaking, end of no overtaking by lorries"
)


@validate_params(
    {
        "subset": [StrOptions({"train", "test"})],
        "size": [Interval(Integral, 1, None, closed="left"), tuple, list, None],
        "data_home": [str, os.PathLike, None],
        "base_url": [str],
        "verbose": ["verbose"],
    },
    prefer_skip_nested_validation=True,
)
def fetch_gtsrb(
    subset: str = "train",
    *,
    size: int | tuple[int, int] | None = None,
    data_home: str | os.PathLike[str] | None = None,
    base_url: str = _URL,
    verbose: int = 0,
) -> Bunch:
    """Download GTSRB's photographs of 43 kinds of road sign, check them and keep them.

    The data is by Stallkamp, Schlipsing, Salmen and Igel (2012). This function is tested against
    a local server with archives of the same layout; it has not been run against the real host.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        The archive ``GTSRB-Training_fixed.zip``, or the official final test set.
    size : int or (height, width), default=None
        Resize each image as it is read.
    data_home : str or path-like, default=None
        The archives are kept in its folder ``gtsrb``. The default is scikit-learn's data folder.
    base_url : str
        Where the archives are, if you use a mirror. Their checksums must still match.
    verbose : int, default=0
        Show progress bars.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        The fields of :func:`load_image_folder`. ``target`` has GTSRB's class numbers, and
        ``filenames`` the paths inside the archive. Each test image is a group by itself.

    Examples
    --------
    >>> from sklearn_ece285.datasets import fetch_gtsrb
    >>> test = fetch_gtsrb("test", size=32)  # doctest: +SKIP
    """
    import pooch

    def fetch(key: str) -> ZipFile:
        name, md5 = _ARCHIVES[key]
        url, cache = f"{base_url.rstrip('/')}/{name}", Path(get_data_home(data_home), "gtsrb")
        return ZipFile(pooch.retrieve(url, f"md5:{md5}", name, cache, progressbar=bool(verbose)))

    # Images are read from the archive, so no half-extracted folder can pass for a whole one.
    with fetch(subset) as archive:
        files = sorted(filter(is_image_name, archive.namelist()))

        def read(file: str) -> np.ndarray:
            return read_image(io.BytesIO(archive.read(file)))

        images = read_all(files, read, size, np.inf, verbose)
    if subset == "train":
        target = [PurePosixPath(file).parent.name for file in files]
    else:
        with fetch("test labels") as archive:
            lines = archive.read("GT-final_test.csv").decode("utf-8-sig").splitlines()
        labels = {row["Filename"]: row["ClassId"] for row in csv.DictReader(lines, delimiter=";")}
        target = [labels[PurePosixPath(file).name] for file in files]
    return Bunch(
        images=images,
        target=np.array(target).astype(int),
        target_names=np.array(_NAMES.split(", ")),
        groups=find_groups(files),
        filenames=np.array(files),
    )
