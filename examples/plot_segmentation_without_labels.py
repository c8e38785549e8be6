"""
A segmenter with no labels at all
=================================

Robust PCA finds what moves in a fixed camera's clip, and its masks can teach a segmenter. That then
needs no clip and no fixed camera: it labels a single picture, here a mirrored one.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_ece285 import FCNSegmenter
from sklearn_ece285.datasets import make_surveillance_clip
from sklearn_ece285.video import separate_video

clip = make_surveillance_clip(140, random_state=0)
frames = clip.frames[:100]
masks = np.array([it.mask for it in separate_video(frames)])
segmenter = FCNSegmenter((16, 32), random_state=0).fit(frames, masks)

# The true masks serve only to score the result.
stills, truth = clip.frames[100:, :, ::-1], clip.masks[100:, :, ::-1]
print(f"Mean intersection over union on new pictures: {segmenter.score(stills, truth):.3f}")

panels = {
    "A frame of the clip": frames[50],
    "Its mask from robust PCA": masks[50],
    "A new picture": stills[25],
    "The segmenter's labels": segmenter.predict(stills[25:26])[0],
}
_, axes = plt.subplots(2, 2, figsize=(7, 5.6), layout="constrained")
for ax, (title, picture) in zip(axes.flat, panels.items(), strict=True):
    ax.imshow(picture, "gray")
    ax.set_title(title)
    ax.set_axis_off()
plt.show()
