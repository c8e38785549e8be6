"""Label files as people save them give the boxes of a clean one, or name the fault."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_ece285._images import read_image
from sklearn_ece285.datasets import load_gtsdb, load_yolo, make_road_scenes

BOXES = [[[10, 20, 30, 40, 14], [60, 0, 100, 10, 3]], np.empty((0, 5)), [[0, 5, 50, 50, 0]]]
GT = "a.ppm;10;20;30;40;14\na.ppm;60;0;100;10;3\nStraße.ppm;0;5;50;50;0\n"
YOLO = {"a": "14 0.2 0.6 0.2 0.4\n3 0.8 0.1 0.4 0.2\n", "Straße": "0 0.25 0.55 0.5 0.9\n"}


def put_images(folder):
    folder.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (100, 50)).save(folder / "a.JPG", "jpeg")
    Image.new("RGB", (100, 50)).save(folder / "b.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (50, 100)).save(folder / "Straße.jpg", exif=turned)
    (folder / "._a.JPG").write_bytes(b"\0\5")


def put_labels(folder, change=str, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in YOLO.items():
        (folder / f"{name}.txt").write_bytes(change(text).encode(encoding))


def assert_clean(data):
    found = {Path(image).stem: boxes for image, boxes in zip(data.images, data.boxes, strict=True)}
    assert len(found) == 3
    for name, expected in zip(["a", "b", "Straße"], BOXES, strict=True):
        assert_allclose(found[name], expected, atol=0.3)


def reordered(text):
    rows = [line.split(";") for line in text.splitlines()]
    lines = [
        ",".join([str(k), row[5], row[1], row[3], row[2], row[4], row[0]])
        for k, row in enumerate(rows)
    ]
    return "\n".join([",Class ID,xmin,xmax,ymin,ymax,filename", *lines])


ANY_TEXT = [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace("\n", " \n\n").rstrip(),
    lambda text: "# made by hand\n" + text,
    lambda text: text * 2,
]


@pytest.mark.parametrize(
    "change",
    [
        *ANY_TEXT,
        *(lambda text, it=it: text.replace(";", it) for it in (",", "\t", "  ", "; ", ", ")),
        lambda text: "ImgNo;leftCol;topRow;rightCol;bottomRow;ClassID\n" + text,
        lambda text: text.replace("\n", ";\n") + ";;;;;;\n",
        lambda text: text.replace("a.ppm", '"C:\\data\\a.ppm"'),
        lambda text: text.replace(".ppm", ""),
        lambda text: text.replace("0;", "0,0;"),
        reordered,
        lambda text: "# " + reordered(text).replace(",Class", "n,Class"),
        lambda text: (
            "filename;x1;y1;x2;y2;class_id;id;name;label\n" + text.replace("\n", ";1;b;7\n")
        ),
        lambda text: text + "b.png;;;;;\n#b.png;1;1;9;9;0",
        lambda text: "".join(f'"{line}"\n' for line in text.splitlines()),
        lambda text: text.replace("a.ppm", "A.PPM"),
    ],
)
def test_gt_as_people_write_it(tmp_path, change):
    put_images(tmp_path)
    (tmp_path / "gt.txt").write_bytes(change(GT).encode())
    assert_clean(load_gtsdb(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    put_images(tmp_path)
    put_labels(tmp_path, encoding=encoding)
    (tmp_path / "labels.csv").write_text(GT, encoding)
    (tmp_path / "classes.txt").write_text("Fußgänger\nstop\n\n", encoding)
    assert_clean(load_gtsdb(tmp_path / "labels.csv"))
    assert_clean(load_yolo(tmp_path))
    assert load_yolo(tmp_path).target_names.tolist() == ["Fußgänger", "stop"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("c.ppm;1;1;9;9;0", "names no image"),
        ("b.ppm;9;1;1;9;0", r"\(b.ppm\), the box .* inverted"),
        ("b.ppm;1;1;9;51;0", r"\(b.ppm\), the box .* outside"),
        ("b.ppm;1;1;9;9", "Expected"),
        ("gone/a.ppm;1;1;9;9;0", "both lead to"),
        ("file;left;x1;top;right;bottom;class", "mean the same"),
        ("b.ppm;1;1;9;9;stop", "Expected"),
        ("b.ppm;100;50;1;1;9;9;0", "Expected"),
    ],
)
def test_a_bad_line_of_gt_is_named(tmp_path, line, message):
    put_images(tmp_path)
    (tmp_path / "gt.txt").write_text(GT + line, "utf-8")
    with pytest.raises(ValueError, match=message) as raised:
        load_gtsdb(tmp_path)
    assert "line 4 of" in str(raised.value)


@pytest.mark.parametrize(
    "change",
    [
        *ANY_TEXT,
        *(lambda text, it=it: text.replace(" ", it) for it in (",", "\t", "   ", ", ")),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("\n", " 0.93\n"),
        lambda text: text.replace("14 ", "1.4e1 "),
        lambda text: text.replace("0.8 0.1", "0.802 0.099"),
    ],
)
def test_yolo_as_people_write_it(tmp_path, change):
    put_images(tmp_path)
    put_labels(tmp_path, change)
    (tmp_path / "b.txt").write_text("")
    assert_clean(load_yolo(tmp_path))


@pytest.mark.parametrize(
    ("images", "labels", "given"),
    [
        ("images", "labels", "."),
        ("images", "labels", "images"),
        (".", "labels", "."),
        ("images/train", "labels/train", "images/train"),
        ("train/images", "train/labels", "train"),
        ("images/train2017", "labels/train2017", "images/train2017"),
    ],
)
@pytest.mark.parametrize("names", ["names: [no, 30]", "path: .\nnames:\n  1: 30\n  0: no"])
def test_yolo_layouts(tmp_path, images, labels, given, names):
    put_images(tmp_path / images)
    put_labels(tmp_path / labels)
    (tmp_path / "data.yaml").write_text(names)
    data = load_yolo(tmp_path / given)
    assert_clean(data)
    assert data.target_names.tolist() == ["no", "30"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 10 20 30 40", "not pixels"),
        ("0 0.9 0.5 0.4 0.2", "outside"),
        ("0 0.5 0.5 -0.1 0.2", "inverted"),
        ("0 0.5 0.5 0.1", "Expected"),
        ("0 .5 .5 .2 .2 .93 1", "long_lines"),
        ("stop 0.5 0.5 0.1 0.1", "Expected"),
        ("0.5 0.5 0.1 0.1 1", "integer"),
    ],
)
def test_a_bad_yolo_line_is_named(tmp_path, line, message):
    put_images(tmp_path)
    (tmp_path / "b.txt").write_text(f"\n{line}")
    with pytest.raises(ValueError, match=message) as raised:
        load_yolo(tmp_path)
    assert f"line 2 of {tmp_path / 'b.txt'}" in str(raised.value)


def test_labels_that_would_be_lost_or_mixed_are_named(tmp_path):
    train = tmp_path / "train"
    put_images(train)
    with pytest.raises(ValueError, match=r"has a \.txt file"):
        load_yolo(train)
    put_labels(train)
    (train / "c.txt").write_text(YOLO["a"])
    with pytest.warns(UserWarning, match=r"match no image, such as .*c\.txt"):
        load_yolo(train)
    (train / "c.txt").write_text("メモ、ノート", "shift-jis")
    put_images(train / "night")
    with pytest.warns(UserWarning, match="night.* count as having no sign"):
        load_yolo(train)
    put_labels(train / "labels", lambda text: text.replace("14", "15"))
    with pytest.raises(ValueError, match="label the same image"):
        load_yolo(train)
    put_images(tmp_path / "val2017")
    with pytest.raises(ValueError, match="holds the splits"):
        load_yolo(tmp_path)
    Image.new("RGB", (100, 50)).save(train / "a.ppm")
    (train / "gt.txt").write_text(GT, "utf-8")
    with pytest.raises(ValueError, match="would share their labels"):
        load_gtsdb(train)


def test_names_lead_to_their_own_images(tmp_path):
    names = ["day/a.png", "night/a.png", "night/a.1.png", "#1.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (20, 20)).save(tmp_path / name)
    (tmp_path / "gt.txt").write_text("")
    with pytest.raises(ValueError, match="lists no scene"):
        load_gtsdb(tmp_path)
    (tmp_path / "gt.txt").write_text(
        "".join(f"{it[:-4]};1;1;9;9;{k}\n" for k, it in enumerate(names))
    )
    data = load_gtsdb(tmp_path)
    found = {
        image: boxes[:, 4].tolist() for image, boxes in zip(data.images, data.boxes, strict=True)
    }
    assert found == {str(tmp_path / it): [k] for k, it in enumerate(names)}


@pytest.mark.parametrize(
    ("long_lines", "line"),
    [
        ("polygon", "0.1 0.8 0.2 0.4 0.3 0.8"),
        ("polygon", "0.1 0.8 0.2 0.4 0.3 0.8 0.97"),
        ("box", "0.2 0.6 0.2 0.4 0.93 17"),
    ],
)
def test_long_yolo_lines(tmp_path, long_lines, line):
    put_images(tmp_path)
    put_labels(tmp_path, lambda text: text.replace("0.2 0.6 0.2 0.4", line))
    assert_clean(load_yolo(tmp_path, long_lines=long_lines))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_shares_are_of_the_image_as_it_is_read(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", (50, 100)).save(tmp_path / f"a.{suffix}", exif=exif)
    (tmp_path / "a.txt").write_text("0 .5 .5 1 1")
    height, width, _ = read_image(tmp_path / f"a.{suffix}").shape
    assert load_yolo(tmp_path).boxes[0].tolist() == [[0, 0, width, height, 0]]


def test_generated_boxes_hold_their_signs():
    data = make_road_scenes(30, 64, 80, n_classes=2, random_state=0)
    assert_array_equal(
        data.images, make_road_scenes(30, 64, 80, n_classes=2, random_state=0).images
    )
    assert {len(it) for it in data.boxes} >= {0, 1, 2}
    for image, boxes in zip(data.images, data.boxes, strict=True):
        for left, top, right, bottom, label in boxes.astype(int):
            red, green, _ = np.moveaxis(image[top:bottom, left:right].astype(float), 2, 0)
            assert red.shape == (bottom - top, right - left)
            assert np.mean(red > 1.8 * green) > (0.15, 0.3)[label]
