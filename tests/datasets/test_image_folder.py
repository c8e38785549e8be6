import os
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sklearn_ece285.datasets import load_image_folder
from tests.real_data import DATA

COLOUR = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]
GREY_AS_COLOUR = np.dstack([GREY] * 3)


def save(root, name, pixels=COLOUR, **options):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def only_image(root):
    (image,) = load_image_folder(root).images
    assert image.dtype == np.uint8
    return image


@pytest.mark.parametrize("suffix", ["png", "PNG", "ppm", "bmp", "Bmp", "webp", "tiff"])
def test_lossless_formats_give_the_same_pixels(tmp_path, suffix):
    save(tmp_path, f"a/x.{suffix}", lossless=True)
    assert_array_equal(only_image(tmp_path), COLOUR)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg(tmp_path, mode):
    save(tmp_path, "a/x.JPG", Image.new("RGB", (16, 16), (200, 40, 90)).convert(mode), quality=95)
    assert np.abs(only_image(tmp_path) - np.array([200, 40, 90])).max() <= 3


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif"])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257], ids=["8", "16"])
def test_grey_of_either_depth(tmp_path, suffix, pixels):
    save(tmp_path, f"a/x.{suffix}", pixels)
    assert_array_equal(only_image(tmp_path), GREY_AS_COLOUR)


def test_palette(tmp_path):
    image = Image.fromarray(np.arange(54, dtype=np.uint8).reshape(6, 9))
    image.putpalette(COLOUR.tobytes())
    save(tmp_path, "a/x.png", image)
    assert_array_equal(only_image(tmp_path), COLOUR)


@pytest.mark.parametrize("pixels", [COLOUR, GREY], ids=["RGBA", "LA"])
def test_what_is_transparent_is_white(tmp_path, pixels):
    alpha = np.full((6, 9), 255, np.uint8)
    alpha[:2] = 0
    save(tmp_path, "a/x.png", np.dstack([pixels, alpha]))
    image = only_image(tmp_path)
    assert (image[:2] == 255).all()
    assert (image[2:] == np.atleast_3d(pixels)[2:]).all()


def test_transparent_palette_entry_is_white(tmp_path):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([9, 9, 9, 1, 2, 3])
    save(tmp_path, "a/x.png", image, transparency=0)
    assert only_image(tmp_path).tolist() == [[[255, 255, 255], [1, 2, 3]]]


@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, -1)])
def test_exif_rotation(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    save(tmp_path, f"a/x.{suffix}", np.rot90(COLOUR, turns), exif=exif, lossless=True)
    assert_array_equal(only_image(tmp_path), COLOUR)


def test_strays_are_skipped_and_names_kept(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Straße überholen")
    for name in ("10/x.png", "2/deeper/x.png", f"{decomposed}/止まれ.png", ".cache/x.png"):
        save(tmp_path, name)
    save(tmp_path, "__MACOSX/2/x.png")
    for stray in (".DS_Store", "Thumbs.db", "2/GT-00002.csv", "2/._x.png", "10/Thumbs.db"):
        (tmp_path / stray).write_bytes(b"junk")
    (tmp_path / "empty").mkdir()
    os.symlink(tmp_path, tmp_path / "2" / "loop")
    data = load_image_folder(tmp_path)
    assert data.target_names.tolist() == ["2", "10", "Straße überholen"]
    assert data.target.tolist() == [0, 1, 2]
    assert data.filenames[1] == str(tmp_path / "10" / "x.png")


@pytest.mark.parametrize("side", [8, 200], ids=["serial", "threaded"])
def test_mixed_sizes_keep_their_order_and_can_be_masked(tmp_path, side):
    for k in range(6):
        save(tmp_path, f"{k % 2}/{k}.png", np.full((side, side + k, 3), k, np.uint8))
    data = load_image_folder(tmp_path)
    assert [it.shape[1] - side for it in data.images[data.target == 1]] == [1, 3, 5]
    small = load_image_folder(tmp_path, size=(4, 5)).images
    assert small.shape == (6, 4, 5, 3)
    assert small[:, 0, 0, 0].tolist() == [0, 2, 4, 1, 3, 5]


def test_groups_are_gtsrb_tracks_within_a_class(tmp_path):
    names = ["a/00000_00000", "a/00000_00001", "a/00001_00000", "b/00000_00000"]
    names += ["c/00014_00002_00000", "c/00014_00002_00001", "c/00014_00003_00000"]
    for name in [*names, "d/20240101_120000", "d/20240101_120001"]:
        save(tmp_path, f"{name}.ppm")
    assert load_image_folder(tmp_path).groups.tolist() == [0, 0, 1, 2, 3, 3, 4, 5, 6]


@pytest.mark.parametrize("suffix", ["png", "jpg", "ppm", "bmp", "webp"])
@pytest.mark.parametrize("kept", [0, 0.05, 0.7])
def test_a_broken_image_is_named(tmp_path, suffix, kept):
    save(tmp_path, "a/good.png")
    path = save(tmp_path, f"a/torn.{suffix}", np.tile(COLOUR, (8, 8, 1)))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"torn.{suffix}"):
        load_image_folder(tmp_path)


def test_ambiguous_input_is_named(tmp_path):
    save(tmp_path, "flat/x.png")
    with pytest.raises(ValueError, match="own folder"):
        load_image_folder(tmp_path / "flat")
    save(tmp_path, "flat/a/x.png")
    with pytest.warns(UserWarning, match="no class's folder"):
        load_image_folder(tmp_path / "flat")
    for name in ("train/cat", "train/dog", "test/cat", "test/dog"):
        save(tmp_path, f"split/{name}/x.png")
    with pytest.raises(ValueError, match="directly holds the classes"):
        load_image_folder(tmp_path / "split")
    save(tmp_path, "float/a/deep.tif", GREY.astype(np.float32))
    with pytest.raises(ValueError, match=r"deep\.tif.*which value is white"):
        load_image_folder(tmp_path / "float")
    with pytest.raises(FileNotFoundError, match="absent"):
        load_image_folder(tmp_path / "absent")


def test_memory_limit_counts_what_is_kept(tmp_path):
    save(tmp_path, "a/x.png", np.zeros((100, 100), np.uint8))
    with pytest.raises(ValueError, match="max_gigabytes"):
        load_image_folder(tmp_path, max_gigabytes=1e-5)
    assert len(load_image_folder(tmp_path, size=8, max_gigabytes=1e-5).images) == 1


@pytest.mark.real_data
def test_gtsrb_has_thirty_frames_of_each_sign():
    data = load_image_folder(DATA / "signs4")
    assert np.bincount(data.target).tolist() == [2220, 780, 1200, 300]
    assert set(np.bincount(data.groups)) == {30}
