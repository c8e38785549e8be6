"""
Labelling every pixel
=====================

A segmenter samples down to see far, and up again to give each pixel a label. Without skip
connections the upsampling alone must restore the edges, which shows how the four ways differ.
"""

import matplotlib.pyplot as plt

from sklearn_ece285 import FCNSegmenter
from sklearn_ece285.datasets import make_surveillance_clip

clip = make_surveillance_clip(80, 45, 61, random_state=0)
train, test = slice(60), slice(60, None)
settings = {
    **{
        name: {"upsampling": name, "skip_connections": False}
        for name in ("transpose", "nearest", "bed_of_nails", "max_unpool")
    },
    "transpose, with skips": {},
}

_, axes = plt.subplots(2, 3, figsize=(9, 5), layout="constrained")
axes[0, 0].imshow(clip.frames[70])
axes[0, 0].set_title("A frame that was held out")
for ax, (name, setting) in zip(axes.flat[1:], settings.items(), strict=True):
    segmenter = FCNSegmenter((16, 16, 16), random_state=0, **setting)
    segmenter.fit(clip.frames[train], clip.masks[train])
    ax.imshow(segmenter.predict_proba(clip.frames[70:71])[0, :, :, 1], "gray", vmin=0, vmax=1)
    ax.set_title(f"{name}: IoU {segmenter.score(clip.frames[test], clip.masks[test]):.3f}")
for ax in axes.flat:
    ax.set_axis_off()
plt.show()
