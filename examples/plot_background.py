"""
Background and foreground of a clip
===================================

With a frame in each row, a fixed camera's background is of low rank and what moves is sparse. With
no argument the clip is generated. To use your own, run::

    python plot_background.py path/to/clip.mp4
"""

# %%
# The pursuit itself
# ------------------
# A real clip has noise, which ``noise="auto"`` keeps out of both parts.
import sys

import matplotlib.pyplot as plt

from sklearn_ece285 import RobustPCA
from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.plotting import SeparationDisplay
from sklearn_ece285.video import read_video, separate_video, video_info

if len(sys.argv) > 1:
    # About a hundred frames from all over the clip, at no more than 480 lines.
    frames = read_video(sys.argv[1], step=max(video_info(sys.argv[1]).n_frames // 100, 1))
    stride = -(-frames.shape[1] // 480)
    frames = frames[:, ::stride, ::stride]
else:
    frames = make_surveillance_clip(80, 120, 160, random_state=0).frames

model = RobustPCA(noise="auto").fit(frames.reshape(len(frames), -1))
print(f"Noise: {model.noise_:.1f} grey levels. Rank of the background: {model.rank_}.")
print(f"The foreground is {(model.sparse_ == 0).mean():.0%} zeros.")
SeparationDisplay.from_estimator(model, frames, index=len(frames) // 2)

# %%
# Clips of any length, with masks
# -------------------------------
# ``separate_video`` holds one window of frames at a time, and masks the moving objects. Given a
# path, it streams the file.
SeparationDisplay.from_separations(separate_video(frames), index=len(frames) // 2)
plt.show()
