"""Image folders, generators and fetchers."""

from ._gtsrb import fetch_gtsrb
from ._image_folder import load_image_folder
from ._road_signs import make_road_signs
from ._spiral import make_spiral
from ._surveillance import make_surveillance_clip

__all__ = [
    "fetch_gtsrb",
    "load_image_folder",
    "make_road_signs",
    "make_spiral",
    "make_surveillance_clip",
]
