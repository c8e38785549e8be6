"""A generated clip from a fixed camera, with the truth about what moves in it."""

from numbers import Integral, Real

import numpy as np
from scipy import ndimage
from sklearn.utils import Bunch, check_random_state

from .._parameters import Interval, validate_params

_COATS = np.array([[200, 30, 30], [20, 40, 150], [245, 215, 40], [20, 20, 25], [235, 240, 250]])
_SKIN = np.array([235, 170, 130])


def _street(height: int, width: int, rng: np.random.RandomState) -> np.ndarray:
    """Return a row of houses with windows, above a tiled pavement."""
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    walls = rng.uniform(90, 170, (6, 3))[(5.5 * x[0]).astype(int)]
    scene = np.where((y < 0.4)[..., None], walls, np.array([125.0, 125.0, 120.0]))
    scene[(y < 0.33) & (y % 0.16 > 0.07) & (x * 16.5 % 1 > 0.5)] = (70, 90, 110)
    scene[(y >= 0.4) & ((y % 0.12 < 0.015) | ((x - 0.5) / (y + 0.6) % 0.12 < 0.01))] -= 25
    return scene + ndimage.gaussian_filter(rng.normal(0, 20, (height, width)), 1.5)[..., None]


def _draw_walker(
    frame: np.ndarray, mask: np.ndarray, row: float, column: float, size: float, coat: np.ndarray
) -> None:
    y, x = np.ogrid[: mask.shape[0], : mask.shape[1]]
    body = ((y - row) / size) ** 2 + ((x - column) / (0.45 * size)) ** 2 <= 1
    head = (y - row + 1.15 * size) ** 2 + (x - column) ** 2 <= (0.3 * size) ** 2
    frame[body], frame[head] = coat, _SKIN
    mask |= body | head


@validate_params(
    {
        "n_frames": [Interval(Integral, 1, None, closed="left")],
        "height": [Interval(Integral, 16, None, closed="left")],
        "width": [Interval(Integral, 16, None, closed="left")],
        "n_walkers": [Interval(Integral, 0, None, closed="left")],
        "noise": [Interval(Real, 0, None, closed="left")],
        "lighting": [Interval(Real, 0, 1, closed="left")],
        "grey": ["boolean"],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_surveillance_clip(
    n_frames: int = 100,
    height: int = 72,
    width: int = 96,
    *,
    n_walkers: int = 3,
    noise: float = 2.0,
    lighting: float = 0.15,
    grey: bool = False,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Generate a clip of figures that cross a street while the light changes.

    Parameters
    ----------
    n_frames : int, default=100
        The length of the clip. A figure takes 40 to 80 frames to cross.
    height, width : int, default=72, 96
        The size of a frame.
    n_walkers : int, default=3
        The number of figures.
    noise : float, default=2.0
        The standard deviation of the sensor's noise, in grey levels.
    lighting : float, default=0.15
        How far the brightness swings, as a share of its mean.
    grey : bool, default=False
        Whether to give grey frames and not RGB.
    random_state : int, RandomState instance or None, default=None
        Seeds the scene, the figures and the noise.

    Returns
    -------
    clip : Bunch
        ``frames`` and their true ``backgrounds``, uint8 of shape (n_frames, height, width, 3),
        without the last axis if ``grey``; and ``masks``, true on the figures, of shape
        (n_frames, height, width).

    Examples
    --------
    >>> from sklearn_ece285.datasets import make_surveillance_clip
    >>> clip = make_surveillance_clip(20, random_state=0)
    >>> clip.frames.shape, clip.masks.shape
    ((20, 72, 96, 3), (20, 72, 96))
    """
    rng = check_random_state(random_state)
    scene = _street(height, width, rng)
    rows = np.sort(rng.uniform(0.45, 0.82, n_walkers))
    starts = rng.random_sample(n_walkers)
    speeds = rng.choice([-1, 1], n_walkers) / rng.uniform(40, 80, n_walkers)
    coats = _COATS[(rng.randint(len(_COATS)) + np.arange(n_walkers)) % len(_COATS)]

    def record(image: np.ndarray, deviation: float) -> np.ndarray:
        image = image @ [0.299, 0.587, 0.114] if grey else image
        image = image + rng.normal(0, deviation, image.shape) if deviation else image
        return np.rint(np.clip(image, 0, 255))

    frames = np.empty((n_frames, height, width) + (() if grey else (3,)), np.uint8)
    backgrounds = np.empty_like(frames)
    masks = np.zeros((n_frames, height, width), bool)
    across = np.linspace(0, 1, width)[:, None]
    for t in range(n_frames):
        light = 1 + lighting * np.sin(2 * np.pi * (t / 70 + across / 6))
        frame = scene.copy()
        for row, place, coat in zip(rows, (starts + speeds * t) % 1, coats, strict=True):
            column, size = (1.2 * place - 0.1) * width, (0.05 + 0.12 * row) * height
            _draw_walker(frame, masks[t], row * height, column, size, coat)
        frames[t], backgrounds[t] = record(frame * light, noise), record(scene * light, 0)
    return Bunch(frames=frames, backgrounds=backgrounds, masks=masks)
