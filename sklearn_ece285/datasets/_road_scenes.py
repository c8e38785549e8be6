"""Drawn streets with road signs in them."""

from numbers import Integral

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from sklearn.utils import Bunch, check_random_state

from .._boxes import overlaps, ragged
from .._parameters import Interval, validate_params
from ._road_signs import NAMES, face

_SMALLEST, _LARGEST = 18, 56


@validate_params(
    {
        "n_scenes": [Interval(Integral, 1, None, closed="left")],
        "height": [Interval(Integral, 64, None, closed="left")],
        "width": [Interval(Integral, 64, None, closed="left")],
        "n_classes": [Interval(Integral, 1, len(NAMES), closed="both")],
        "max_signs": [Interval(Integral, 0, None, closed="left")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_road_scenes(
    n_scenes: int = 40,
    height: int = 160,
    width: int = 256,
    *,
    n_classes: int = 4,
    max_signs: int = 3,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Draw streets with signs of 18 to 56 pixels, among houses and round, coloured clutter.

    Parameters
    ----------
    n_scenes : int, default=40
        The number of scenes.
    height, width : int, default=160, 256
        Their size.
    n_classes : int, default=4
        The first so many kinds of :func:`make_road_signs`.
    max_signs : int, default=3
        A scene has from none to this many.
    random_state : int, RandomState or None, default=None
        Seeds the drawing.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        images : ndarray of shape (n_scenes, height, width, 3)
            The scenes, as uint8.
        boxes : ndarray of objects
            For each scene a (k, 5) array: left, top, right, bottom, class.
        target_names : ndarray of str
            The names of the classes.

    Examples
    --------
    >>> from sklearn_ece285.datasets import make_road_scenes
    >>> scenes = make_road_scenes(3, random_state=0)
    >>> scenes.images.shape, scenes.boxes[0].shape[1]
    ((3, 160, 256, 3), 5)
    """
    rng = check_random_state(random_state)
    images, boxes = np.empty((n_scenes, height, width, 3), np.uint8), []
    for image in images:
        street = _street(width, height, rng)
        boxes.append(
            _put_up_signs(street, rng.randint(n_classes, size=rng.randint(max_signs + 1)), rng)
        )
        pixels = np.asarray(street.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8))))
        light = rng.uniform(0.45, 1.1) * rng.uniform(0.92, 1.08, 3)
        image[...] = (pixels * light + rng.normal(0, 3, pixels.shape)).clip(0, 255)
    return Bunch(images=images, boxes=ragged(boxes), target_names=np.array(NAMES[:n_classes]))


def _street(width: int, height: int, rng: np.random.RandomState) -> Image.Image:
    def colour(low: int, high: int) -> tuple[int, ...]:
        return tuple(rng.randint(low, high, 3).tolist())

    street = Image.new("RGB", (width, height), (165, 195, 225))
    draw, horizon = ImageDraw.Draw(street), height * rng.uniform(0.55, 0.7)
    for left in rng.uniform(-20, width, width // 30):
        right, top = left + rng.uniform(25, 70), horizon * rng.uniform(0.15, 0.8)
        draw.rectangle((left, top, right, horizon), colour(110, 190))
        for x in np.arange(left + 5, right - 8, 13):
            for y in np.arange(top + 5, horizon - 10, 16):
                draw.rectangle((x, y, x + 6, y + 8), (55, 65, 85))
    middle = width * rng.uniform(0.3, 0.7)
    draw.rectangle((0, horizon, width, height), (85, 120, 70))
    draw.polygon([(middle, horizon), (0.05 * width, height), (0.95 * width, height)], (90, 90, 95))
    draw.line([(middle, horizon), (width / 2, height)], (225, 225, 225), 2)
    for centre in rng.uniform(0, (width, horizon + 10), (width * height // 8000, 2)):
        draw.circle(tuple(centre), rng.uniform(5, 20), colour(20, 220))
    return street


def _put_up_signs(
    street: Image.Image, labels: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    boxes, poles = np.empty((0, 5)), street.copy()
    signs = Image.new("RGBA", street.size)
    for label in labels:
        sign = face(NAMES[label]).rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR)
        sign = sign.crop(sign.getbbox())
        zoom = _SMALLEST * (_LARGEST / _SMALLEST) ** rng.uniform() / sign.width
        size = round(zoom * sign.width), round(zoom * sign.height)
        left, top = (
            rng.randint(street.width - size[0]),
            rng.randint(street.height * 7 // 8 - size[1] + 1),
        )
        box = np.array([[left, top, left + size[0], top + size[1], label]])
        if not overlaps(box, boxes).any():
            x = left + size[0] // 2
            ImageDraw.Draw(poles).line([(x, top + 4), (x, top + 2.5 * size[1])], (70, 70, 75), 2)
            signs.paste(sign.resize(size), (left, top))
            boxes = np.r_[boxes, box]
    poles.paste(signs, mask=signs)
    street.paste(poles)
    return boxes
