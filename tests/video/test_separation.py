"""Backgrounds and masks, against clips whose truth is known."""

import numpy as np
import pytest

from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.video import read_video, separate_video, write_video
from sklearn_ece285.video.__main__ import main
from tests.real_data import DATA

CLIP = make_surveillance_clip(80, lighting=0, random_state=0)


def masks_of(frames, **options):
    return np.array([it.mask for it in separate_video(frames, **options)])


def f_measure(found, true):
    return 2 * np.sum(found & true) / (found.sum() + true.sum())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "settings", [{}, {"lighting": 0.3}, {"noise": 0}, {"noise": 8}, {"n_frames": 24}]
)
def test_generated_clips(settings, seed):
    clip = make_surveillance_clip(**{"n_frames": 50, "random_state": seed, **settings})
    frames, backgrounds, foregrounds, masks = map(
        np.array, zip(*separate_video(clip.frames), strict=True)
    )
    np.testing.assert_array_equal(frames, clip.frames)
    np.testing.assert_array_equal(backgrounds + foregrounds, frames)
    assert f_measure(masks, clip.masks) > 0.93
    assert np.abs(backgrounds.astype(int) - clip.backgrounds).mean() < 3.5


@pytest.mark.parametrize(
    "where", [np.s_[60:], np.s_[50:, :, :30], np.s_[22]], ids=["lights", "lamp", "flicker"]
)
def test_a_change_of_light_is_not_an_object(where):
    frames = CLIP.frames.copy()
    frames[where] = 0.6 * frames[where]
    assert f_measure(masks_of(frames), CLIP.masks) > 0.93


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x / 255,
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x.astype(np.float32) - 128,
        lambda x: x // 6,
        lambda x: x[..., 2],
        lambda x: x[..., 2:],
    ],
)
def test_any_range_and_grey(convert):
    assert f_measure(masks_of(convert(CLIP.frames)), CLIP.masks) > 0.9


def test_wide_black_borders_do_not_lower_the_threshold():
    clip = make_surveillance_clip(40, noise=8, random_state=0)
    masks = masks_of(np.pad(clip.frames, [(0, 0), (0, 0), (0, 200), (0, 0)]))
    assert f_measure(masks[:, :, :96], clip.masks) > 0.93


@pytest.mark.parametrize("noise", [0, 2, 10])
def test_an_empty_scene_has_an_empty_mask(noise, tmp_path):
    frames = make_surveillance_clip(40, n_walkers=0, noise=noise, random_state=0).frames
    write_video(tmp_path / "a.mp4", frames)
    assert not masks_of(frames).any()
    assert not masks_of(tmp_path / "a.mp4").any()


@pytest.mark.parametrize("frames", [CLIP.frames[:1], np.zeros((5, 8, 8)), np.ones((4, 1, 1, 3))])
def test_clips_with_nothing_to_separate(frames):
    for it in separate_video(frames):
        assert not it.mask.any()
        np.testing.assert_allclose(it.background, it.frame, atol=1e-5)


@pytest.mark.parametrize("window", [26, 40, 79])
def test_frames_stream_through_a_window(window):
    taken = 0

    def camera():
        nonlocal taken
        buffer = np.empty_like(CLIP.frames[0])
        for taken, buffer[:] in enumerate(CLIP.frames, 1):  # noqa: B007
            yield buffer

    masks = []
    for index, it in enumerate(separate_video(camera(), window=window)):
        assert taken <= index + window
        np.testing.assert_array_equal(it.frame, CLIP.frames[index])
        it.frame[:] = 0
        masks.append(it.mask)
    assert f_measure(np.array(masks), CLIP.masks) > 0.93


def test_a_given_threshold_is_used():
    assert not masks_of(CLIP.frames, threshold=255).any()
    assert masks_of(CLIP.frames, threshold=0.5).mean() > 0.5


def test_the_command(tmp_path, capsys):
    clip, output = tmp_path / "clip.mkv", tmp_path / "out.mp4"
    write_video(clip, CLIP.frames[:, :71, :95], lossless=True)
    main([str(clip), str(output)])
    assert "80/80" in capsys.readouterr().err
    panels = read_video(output)[:, :71].astype(int)
    assert panels.shape == (80, 71, 286, 3)
    masked = np.where(CLIP.masks[..., None], CLIP.frames, 128)
    for k, expected in enumerate([CLIP.frames, CLIP.backgrounds, masked]):
        assert np.abs(panels[:, :, 95 * k : 95 * k + 95] - expected[:, :71, :95]).mean() < 5
    for arguments, message in [
        ((clip, clip), "replace"),
        ((tmp_path / "no.avi", output), "no.avi"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(list(map(str, arguments)))


@pytest.mark.real_data
def test_highway():
    truth = np.load(DATA / "video" / "highway_truth.npz")["truth"][469:1699]
    masks = masks_of(DATA / "video" / "highway.avi")[469:]
    assert f_measure(masks & ((truth <= 50) | (truth == 255)), truth == 255) >= 0.96
