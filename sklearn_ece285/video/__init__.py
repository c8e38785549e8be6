"""Reading, writing and separating clips. Files need the ``video`` extra."""

from ._reading import VideoInfo, read_video, video_info
from ._separating import Separation, separate_video
from ._writing import write_video

__all__ = ["Separation", "VideoInfo", "read_video", "separate_video", "video_info", "write_video"]
