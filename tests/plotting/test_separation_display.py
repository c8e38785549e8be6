import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

from sklearn_ece285 import RobustPCA
from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.plotting import SeparationDisplay
from sklearn_ece285.video import separate_video


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("source", ["estimator", "separations"])
def test_the_panels_show_the_chosen_frame(source, grey):
    clip = make_surveillance_clip(40, 36, 48, grey=grey, random_state=0)
    if source == "estimator":
        model = RobustPCA(noise="auto").fit(clip.frames.reshape(40, -1))
        display = SeparationDisplay.from_estimator(model, clip.frames, index=7)
    else:
        display = SeparationDisplay.from_separations(separate_video(clip.frames), index=7)
    frame, background, foreground = (image.get_array() for image in display.images_)
    white = clip.frames.max()
    np.testing.assert_allclose(frame * white, clip.frames[7])
    assert np.abs(background * white - clip.backgrounds[7]).mean() < 3
    assert foreground[clip.masks[7]].mean() > 20 * foreground[~clip.masks[7]].mean()


def test_the_animation_has_every_frame(tmp_path):
    frames = make_surveillance_clip(3, 20, 24, random_state=0).frames
    _, ax = pyplot.subplots(1, 3, figsize=(3, 1))
    display = SeparationDisplay(frames, frames, frames).plot(ax=ax)
    display.animate().save(tmp_path / "a.gif", writer="pillow")
    with Image.open(tmp_path / "a.gif") as picture:
        assert picture.n_frames == 3
    np.testing.assert_allclose(display.images_[0].get_array() * frames.max(), frames[2])


def test_mismatched_input_is_refused():
    frames = np.ones((10, 6, 8))
    with pytest.raises(ValueError, match="10 of 48 values"):
        SeparationDisplay.from_estimator(RobustPCA().fit(frames.reshape(10, -1)), frames[1:])
    with pytest.raises(ValueError, match="share a shape"):
        SeparationDisplay(frames, frames, frames[1:]).plot()
    with pytest.raises(ValueError, match="no separations"):
        SeparationDisplay.from_separations([])
