import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_param_validation

from sklearn_ece285 import ImageResizer

IMAGE = np.random.default_rng(0).integers(0, 256, (11, 15, 3), dtype=np.uint8)


def test_every_form_of_an_image_gives_the_same_pixels(tmp_path):
    path = tmp_path / "x.png"
    Image.fromarray(IMAGE).save(path)
    opaque = np.dstack([IMAGE, np.full((11, 15), 255, np.uint8)])
    expected = np.asarray(Image.fromarray(IMAGE).resize((6, 8), Image.Resampling.BICUBIC))
    forms = [path, str(path), Image.fromarray(IMAGE), IMAGE, opaque]
    table = pd.DataFrame({"file": [str(path)]}, index=[7])
    for X in (forms, IMAGE[None], table, table["file"], np.array([str(path)])):
        assert (ImageResizer((8, 6)).fit_transform(X) == expected).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_ramp_stays_a_ramp_on_its_own_scale(seed):
    height, width, size = np.random.default_rng(seed).integers(20, 60, 3)
    ramp = np.tile((np.arange(width) + 0.5) / width, (height, 1))
    (resized,) = ImageResizer(size).fit_transform([ramp])
    assert resized.dtype == np.float32
    assert_allclose(resized[0, 5:-5, 0], ((np.arange(size) + 0.5) / size)[5:-5], atol=2e-3)


def test_float_pixels_stay_in_range():
    resized = ImageResizer(40).fit_transform([np.eye(8)])
    assert (resized.min(), resized.max()) == (0, 1)


def test_crop_to_the_smallest():
    resizer = ImageResizer("smallest", mode="crop").fit([IMAGE, IMAGE[:5, :7]])
    assert resizer.size_ == (5, 5)
    centre, enlarged = resizer.transform([IMAGE, np.full((2, 3, 3), 9, np.uint8)])
    assert_array_equal(centre, IMAGE[3:8, 5:10])
    assert (enlarged == 9).all()


def test_channels_are_those_of_fit():
    grey = np.asarray(Image.fromarray(IMAGE).convert("L"))
    mixed = ImageResizer((11, 15)).fit_transform([grey, IMAGE])
    assert_array_equal(mixed[0], np.dstack([grey] * 3))
    greyed = ImageResizer((11, 15)).fit([grey]).transform([IMAGE])
    assert_allclose(greyed[0, ..., 0].astype(int), grey, atol=1)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no images"),
        ("x.png", "in a list"),
        (np.zeros((4, 64)), "matrix"),
        ([IMAGE, IMAGE.T], "Image 1 .* 4 channels"),
        ([IMAGE, IMAGE[:0]], "Image 1 "),
        ([IMAGE, None], "Image 1 "),
        ([IMAGE, IMAGE / 255], "different scales"),
        ([IMAGE * np.nan], "NaN"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        ImageResizer().fit_transform(X)


def test_too_large_an_output_is_refused():
    with pytest.raises(ValueError, match="GB"):
        ImageResizer(100_000).fit_transform([IMAGE])


def test_estimator_conventions():
    check_param_validation("ImageResizer", ImageResizer())
    resizer = ImageResizer("smallest").fit([IMAGE])
    assert pickle.loads(pickle.dumps(resizer)).transform([IMAGE[:4]]).shape == (1, 11, 11, 3)
    with pytest.raises(NotFittedError):
        clone(resizer).transform([IMAGE])
