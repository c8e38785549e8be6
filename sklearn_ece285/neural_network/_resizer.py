"""Images of any size, or their files, as one array."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, fitting
from .._images import LUMA, as_list, as_shape, crop, map_images, pixels_of, resize
from .._parameters import Interval, StrOptions

_MAX_GIGABYTES = 16


class ImageResizer(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Bring images of any size, or their files, to one size.

    Parameters
    ----------
    size : int, (height, width) or "smallest", default=32
        The size of the output. ``"smallest"`` is a square of the shortest side seen in ``fit``.
    mode : {"resize", "crop"}, default="resize"
        Resample the whole image bicubically, or cut out its centre. Cropping enlarges an image
        that is too small, and can lose the subject of a large one.

    Attributes
    ----------
    size_ : tuple of int
        The height and width of the output.
    n_channels_ : int
        1 if ``fit`` saw only grey arrays, or else 3. Later images are converted to match.

    Examples
    --------
    >>> from sklearn_ece285 import ImageResizer
    >>> from sklearn_ece285.datasets import make_road_signs
    >>> images = make_road_signs(10, size=None, random_state=0).images
    >>> ImageResizer(24).fit_transform(images).shape
    (10, 24, 24, 3)
    """

    _parameter_constraints = {
        "size": [Interval(Integral, 1, None, closed="left"), tuple, list, StrOptions({"smallest"})],
        "mode": [StrOptions({"resize", "crop"})],
    }

    def __init__(self, size: int | tuple[int, int] | str = 32, *, mode: str = "resize") -> None:
        self.size = size
        self.mode = mode

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the size and the channels of the output.

        Parameters
        ----------
        X : sequence of images
            Paths, Pillow images, or arrays of shape (h, w) or (h, w, c). The second of two
            channels and the last of four are opacity.
        y : None
            Ignored.

        Returns
        -------
        self : ImageResizer
        """
        items = as_list(X)
        if isinstance(self.size, str):
            self.size_ = as_shape(min(min(pixels_of(*it).shape[:2]) for it in enumerate(items)))
        else:
            self.size_ = as_shape(self.size)
        self.n_channels_ = 3 if any(pixels_of(*it).shape[2] == 3 for it in enumerate(items)) else 1
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the images as one array, of at most 16 GB.

        Parameters
        ----------
        X : sequence of images
            As in :meth:`fit`.

        Returns
        -------
        images : ndarray of shape (n, height, width, n_channels)
            uint8 from files and uint8 arrays. Other arrays give float32 on their own scale.
        """
        check_is_fitted(self)
        items = as_list(X)
        typical = pixels_of(0, items[0])
        first = typical.dtype
        shape = (len(items), *self.size_, self.n_channels_)
        dtype = np.dtype(np.uint8 if first == np.uint8 else np.float32)
        if np.prod(shape, dtype=float) * dtype.itemsize > _MAX_GIGABYTES * 1e9:
            raise ValueError(f"An array of shape {shape} passes {_MAX_GIGABYTES} GB. Lower size.")
        images = np.empty(shape, dtype)
        bring_to = crop if self.mode == "crop" else resize

        def convert(index: int) -> None:
            pixels = pixels_of(index, items[index])
            if pixels.dtype != first and {pixels.dtype.kind, first.kind} != {"f"}:
                raise ValueError(
                    f"Image {index} is {pixels.dtype} and image 0 is {first}, so their pixels "
                    "may be on different scales. Convert them to one dtype."
                )
            pixels = bring_to(pixels, self.size_)
            if pixels.shape[2] > self.n_channels_:
                pixels = (pixels @ LUMA)[..., None] + (0.5 if dtype == np.uint8 else 0)
            images[index] = pixels

        map_images(convert, range(len(items)), typical)
        return images

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags
