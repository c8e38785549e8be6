"""Drawn road signs, photographed by a camera that drives towards them."""

from functools import cache
from numbers import Integral

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from sklearn.utils import Bunch, check_random_state

from .._images import as_shape
from .._parameters import Interval, validate_params

NAMES = (
    *("limit 30", "stop", "ahead only", "keep left"),
    *("keep right", "limit 80", "give way", "no entry"),
)
_SIDE = 96
_RED, _BLUE, _WHITE, _BLACK = "#c81e28", "#1450b4", "#f0f0f0", "#141414"
_ARROW = [(48, 18), (66, 42), (54, 42), (54, 78), (42, 78), (42, 42), (30, 42)]
_ARROW_DEGREES = {"ahead only": 0, "keep left": 135, "keep right": -135}


@validate_params(
    {
        "n_samples": [Interval(Integral, 1, None, closed="left")],
        "n_classes": [Interval(Integral, 2, len(NAMES), closed="both")],
        "frames_per_sign": [Interval(Integral, 1, None, closed="left")],
        "size": [Interval(Integral, 1, None, closed="left"), tuple, list, None],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_road_signs(
    n_samples: int = 400,
    *,
    n_classes: int = 4,
    frames_per_sign: int = 5,
    size: int | tuple[int, int] | None = 32,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Draw road signs, with several frames of each physical sign as in GTSRB.

    The frames of a sign share its background, light and tilt, and grow sharper as it comes
    nearer. Split by ``groups`` to keep a sign on one side.

    Parameters
    ----------
    n_samples : int, default=400
        The number of images.
    n_classes : int, default=4
        The first so many of: limit 30, stop, ahead only, keep left, keep right, limit 80,
        give way, no entry.
    frames_per_sign : int, default=5
        The size of a group.
    size : int, (height, width) or None, default=32
        The size of the images. With None they vary from 20 to 64 pixels a side.
    random_state : int, RandomState or None, default=None
        Seeds the drawing.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        ``images``, ``target``, ``target_names`` and ``groups``, as :func:`load_image_folder`
        returns them.

    Examples
    --------
    >>> from sklearn_ece285.datasets import make_road_signs
    >>> signs = make_road_signs(20, random_state=0)
    >>> signs.images.shape, signs.groups[:7].tolist()
    ((20, 32, 32, 3), [0, 0, 0, 0, 0, 1, 1])
    """
    rng = check_random_state(random_state)
    shape = None if size is None else as_shape(size)
    groups = np.arange(n_samples) // frames_per_sign
    target = groups % n_classes
    images = []
    for index, label in enumerate(target):
        frame = index % frames_per_sign
        if frame == 0:
            scene = _scene(NAMES[label], rng)
            light = rng.uniform(0.25, 1.15) * rng.uniform(0.85, 1.15, 3)
        side = int(20 + 45 * (frame + rng.uniform()) / frames_per_sign)
        images.append(_photograph(scene, light, side, shape or (side, side), rng))
    return Bunch(
        images=np.stack(images) if shape else np.fromiter(images, dtype=object, count=n_samples),
        target=target,
        target_names=np.array(NAMES[:n_classes]),
        groups=groups,
    )


@cache
def face(name: str) -> Image.Image:
    sign = Image.new("RGBA", (_SIDE, _SIDE))
    draw = ImageDraw.Draw(sign)
    centre = (_SIDE // 2, _SIDE // 2)
    if name in _ARROW_DEGREES:
        draw.circle(centre, 38, _BLUE, _WHITE, 2)
        draw.polygon(_ARROW, _WHITE)
        return sign.rotate(_ARROW_DEGREES[name], Image.Resampling.BILINEAR)
    if name == "stop":
        draw.regular_polygon((centre, 41), 8, fill=_RED, outline=_WHITE, width=2)
        draw.text(centre, "STOP", _WHITE, ImageFont.load_default(25), "mm", stroke_width=1)
    elif name == "give way":
        draw.regular_polygon((48, 40, 46), 3, 180, _WHITE, _RED, 9)
    elif name == "no entry":
        draw.circle(centre, 38, _RED, _WHITE, 2)
        draw.rectangle((20, 41, 76, 55), _WHITE)
    else:
        draw.circle(centre, 38, _WHITE, _RED, 9)
        draw.text(centre, name[-2:], _BLACK, ImageFont.load_default(36), "mm", stroke_width=1)
    return sign


def _scene(name: str, rng: np.random.RandomState) -> Image.Image:
    clutter = rng.uniform(30, 190, (6, 6, 1)) + rng.uniform(-30, 30, (6, 6, 3))
    scene = Image.fromarray(clutter.astype(np.uint8)).resize((_SIDE, _SIDE))
    sign = face(name).rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR)
    scene.paste(sign, mask=sign)
    return scene.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))


def _photograph(
    scene: Image.Image,
    light: np.ndarray,
    side: int,
    shape: tuple[int, int],
    rng: np.random.RandomState,
) -> np.ndarray:
    left, top, right, bottom = rng.uniform(0, 10, 4)
    seen = scene.resize((side, side), box=(left, top, _SIDE - right, _SIDE - bottom))
    pixels = np.asarray(seen.resize(shape[::-1])) * light + rng.normal(0, 6, (*shape, 3))
    return pixels.clip(0, 255).astype(np.uint8)
