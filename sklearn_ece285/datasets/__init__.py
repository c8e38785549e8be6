"""Image folders, generators and fetchers."""

from ._gtsdb import load_gtsdb
from ._gtsrb import fetch_gtsrb
from ._image_folder import load_image_folder
from ._road_scenes import make_road_scenes
from ._road_signs import make_road_signs
from ._spiral import make_spiral
from ._surveillance import make_surveillance_clip
from ._yolo import load_yolo

__all__ = [
    "fetch_gtsrb",
    "load_gtsdb",
    "load_image_folder",
    "load_yolo",
    "make_road_scenes",
    "make_road_signs",
    "make_spiral",
    "make_surveillance_clip",
]
