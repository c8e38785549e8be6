import numpy as np
import pytest

from sklearn_ece285.datasets import make_surveillance_clip


@pytest.mark.parametrize("grey", [False, True])
def test_frames_leave_the_background_only_under_the_mask(grey):
    clip = make_surveillance_clip(30, 41, 57, noise=0, grey=grey, random_state=0)
    assert clip.frames.shape == clip.backgrounds.shape == (30, 41, 57) + (3,) * (not grey)
    differs = (clip.frames != clip.backgrounds).reshape(30, 41, 57, -1).any(axis=3)
    assert not differs[~clip.masks].any()
    assert differs[clip.masks].mean() > 0.98
    assert 0.01 < clip.masks.mean() < 0.2
    assert not clip.masks.all(axis=0).any()


def test_noise_and_seed():
    first, again, other = (make_surveillance_clip(5, noise=4, random_state=s) for s in (0, 0, 1))
    np.testing.assert_array_equal(first.frames, again.frames)
    assert (first.masks != other.masks).any()
    noise = (first.frames.astype(int) - first.backgrounds)[~first.masks]
    assert noise.std() == pytest.approx(4, rel=0.05)
