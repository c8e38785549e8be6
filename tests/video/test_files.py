"""Reading and writing clips."""

import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.video import read_video, separate_video, video_info, write_video
from tests.real_data import DATA

FRAMES = make_surveillance_clip(60, 48, 64, random_state=0).frames


def encode(path, codec="libx264", *, times=None, sound=0, rotation=0, options=None):
    """Write ``FRAMES`` as a camera might, without the package."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25)
        stream.codec_context.height, stream.codec_context.width = FRAMES.shape[1:3]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.bit_rate = 10**6
        if rotation:
            stream.set_display_rotation(rotation)
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        for index, pixels in enumerate(FRAMES):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = index if times is None else times[index], Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), "f"), "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(audio.encode(samples) + audio.encode())
    return path


def distance(found, expected):
    assert found.shape == expected.shape
    errors = found.astype(int) - expected
    assert abs(errors.mean()) < 2
    return np.abs(errors).mean()


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".avi"])
@pytest.mark.parametrize("crop", [np.s_[:], np.s_[:, :47, :61], np.s_[..., 0], np.s_[:1]])
def test_round_trip(tmp_path, suffix, crop):
    path, frames = tmp_path / f"a: clip é{suffix}", FRAMES[crop]
    write_video(path, iter(frames), fps=30000 / 1001)
    assert distance(read_video(path, grey=frames.ndim == 3), frames) < 6
    assert video_info(path) == (len(frames), pytest.approx(29.97, abs=0.05))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("frames", [FRAMES[:9, :47, :61], FRAMES[:9, ..., 0]], ids=["rgb", "grey"])
def test_lossless_files_and_slices(tmp_path, frames):
    write_video(tmp_path / "a.mkv", frames, lossless=True)
    np.testing.assert_array_equal(read_video(tmp_path / "a.mkv"), frames)
    some = read_video(tmp_path / "a.mkv", start=2, stop=8, step=4)
    np.testing.assert_array_equal(some, frames[2:8:4])
    with pytest.raises(ValueError, match="none of 9 frames"):
        read_video(tmp_path / "a.mkv", start=9)


@pytest.mark.parametrize(
    ("convert", "white"),
    [(lambda x: x / 255, None), (np.int16, None), (np.float32, 255), (lambda x: x * 257.0, 65535)],
)
def test_other_ranges(tmp_path, convert, white):
    write_video(tmp_path / "a.avi", convert(FRAMES[:3]), white=white, lossless=True)
    np.testing.assert_array_equal(read_video(tmp_path / "a.avi"), FRAMES[:3])


@pytest.mark.parametrize("degrees", [90, -90, 180])
def test_rotation_metadata_is_obeyed(tmp_path, degrees):
    frames = read_video(encode(tmp_path / "a.mp4", rotation=degrees))
    assert distance(frames, np.rot90(FRAMES, degrees // 90, (1, 2))) < 8


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"times": np.cumsum([1, 1, 9] * 20)}),
        ("a.mkv", {"times": np.cumsum([1, 1, 9] * 20)}),
        ("a.avi", {"times": np.cumsum([1, 1, 9] * 20), "codec": "mpeg4"}),
        ("a.mp4", {"sound": 5}),
        ("a.mkv", {"sound": 5}),
        ("a.avi", {"codec": "mjpeg"}),
        ("a.webm", {"codec": "libvpx"}),
        ("a.ts", {}),
        ("a.h264", {}),
    ],
)
def test_files_as_cameras_save_them(tmp_path, name, settings):
    path = encode(tmp_path / name, **settings)
    assert distance(read_video(path), FRAMES) < 10
    seconds = settings["times"][-1] / 25 if "times" in settings else len(FRAMES) / 25
    assert len(FRAMES) / video_info(path).fps == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("share", [0.0, 0.02, 0.5, 0.8])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
@pytest.mark.parametrize("read", [read_video, separate_video])
def test_a_truncated_clip_is_refused_at_once(tmp_path, name, options, share, read):
    path = encode(tmp_path / name, "mpeg4", options=options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        read(path)


@pytest.mark.parametrize("read", [read_video, separate_video])
def test_files_that_are_not_clips(tmp_path, read):
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(ValueError, match="no video stream"):
        read(tmp_path / "a.wav")
    (tmp_path / "a.mp4").write_text("not a video")
    with pytest.raises(ValueError, match="not a video"):
        read(tmp_path / "a.mp4")
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.mp4")


def test_a_clip_too_large_for_memory_is_refused(tmp_path, monkeypatch):
    write_video(tmp_path / "a.mp4", np.zeros((12, 1080, 1920), np.uint8))
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 10**7}))
    with pytest.raises(MemoryError, match="separate_video"):
        read_video(tmp_path / "a.mp4")
    with pytest.raises(MemoryError, match="shorter window"):
        next(separate_video(tmp_path / "a.mp4"))


def _interrupted():
    yield from FRAMES
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("frames", "kind", "message"),
    [
        (lambda: [], ValueError, "no frames"),
        (lambda: [*FRAMES, FRAMES[0, 1:]], ValueError, "Frame 60 has shape"),
        (lambda: FRAMES[..., :2], ValueError, "height, width, 3"),
        (lambda: FRAMES * np.nan, ValueError, "NaN"),
        (lambda: FRAMES * 1.0, ValueError, "white=255"),
        (_interrupted, KeyboardInterrupt, None),
    ],
)
def test_a_failed_write_leaves_the_older_file_and_nothing_else(tmp_path, frames, kind, message):
    path = tmp_path / "a.mp4"
    path.write_text("older")
    with pytest.raises(kind, match=message):
        write_video(path, frames())
    assert path.read_text() == "older"
    assert list(tmp_path.iterdir()) == [path]


def test_bad_destinations(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        write_video(tmp_path / "a.txt", FRAMES)
    with pytest.raises(FileNotFoundError, match="no folder"):
        write_video(tmp_path / "absent" / "a.mp4", FRAMES)


@pytest.mark.real_data
def test_a_real_file_whose_last_packets_hold_no_picture():
    assert read_video(DATA / "video" / "highway.avi", grey=True, start=1690).shape == (9, 240, 320)


def test_metadata_that_is_not_utf8(tmp_path):
    path = tmp_path / "clip.avi"
    write_video(path, FRAMES)
    expected = read_video(path)
    assert b"Lavf" in path.read_bytes()  # the name of the program that wrote it
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert np.array_equal(read_video(path), expected)
