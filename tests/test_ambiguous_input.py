"""Input that could be read in two ways gets a message, and its clear cousin a result."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sklearn_ece285 import ImageResizer, SignCNNClassifier
from sklearn_ece285._cluster import is_dask
from sklearn_ece285.datasets import load_image_folder
from sklearn_ece285.plotting import MisclassifiedImagesDisplay
from sklearn_ece285.video import separate_video, write_video

IMAGE = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)


def test_one_colour_image_is_not_taken_for_many_grey_ones(tmp_path):
    for call in (
        ImageResizer(8).fit([IMAGE]).transform,
        lambda frames: write_video(tmp_path / "clip.mp4", frames),
        lambda frames: list(separate_video(frames)),
    ):
        with pytest.raises(ValueError, match="Put it in a list"):
            call(IMAGE)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("held_out", ["test", "Val", "validation"])
def test_splits_are_not_taken_for_classes(tmp_path, held_out):
    for folder in ("train/cat", "train/dog", held_out):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(IMAGE).save(tmp_path / folder / "a.png")
    with pytest.raises(ValueError, match="cat"):
        load_image_folder(tmp_path)
    assert load_image_folder(tmp_path / "train").target_names.tolist() == ["cat", "dog"]


def test_a_tiff_is_read_only_if_it_says_what_white_is(tmp_path):
    Image.fromarray(IMAGE[..., 0].astype(np.uint16) * 257).save(tmp_path / "16.tif")
    Image.fromarray(IMAGE[..., 0].astype(np.int32)).save(tmp_path / "32.tif")
    assert (ImageResizer(16).fit_transform([tmp_path / "16.tif"])[0] == IMAGE[..., :1]).all()
    with pytest.raises(ValueError, match="which value is white"):
        ImageResizer(16).fit_transform([tmp_path / "32.tif"])


@pytest.mark.parametrize(("fitted", "given"), [(1.0, 1 / 255), (np.uint16(257), np.uint8(1))])
def test_another_scale_of_pixels_is_refused_despite_a_dark_image(fitted, given):
    X = np.tile(IMAGE, (60, 1, 1, 1)) * fitted
    X[0] = X[0] / 1000
    model = SignCNNClassifier((4,), epochs=1).fit(X, np.arange(60) % 2)
    with pytest.raises(ValueError, match="one scale"):
        model.predict(IMAGE[None] * given)


def test_mistakes_are_shown_by_position_and_by_their_own_names():
    images = pd.Series([IMAGE * 0, IMAGE], index=[1, 0])
    display = MisclassifiedImagesDisplay(images, ["a", "b"], ["b", "b"], display_labels=["a", "b"])
    axes = display.plot().ax_[0, 0]
    assert not axes.images[0].get_array().any()
    assert axes.get_title() == "true: a\npredicted: b"
    plt.close("all")


def test_a_container_that_could_hold_dask_but_does_not():
    class Labelled:
        def __dask_graph__(self):
            return None

    assert not is_dask(Labelled())
