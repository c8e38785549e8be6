"""
Road signs from folders
=======================

Train a network on a folder per class, holding out a tenth of the physical signs, and look at
what it gets wrong. With no argument the signs are drawn. To use your own, run::

    python plot_road_signs.py path/to/folders
"""

# %%
# Load the folders
# ----------------
# The drawn signs are saved under GTSRB's names, ``track_frame.png``, from which
# :func:`~sklearn_ece285.datasets.load_image_folder` learns which frames show one sign. Many are
# partly hidden, so that there are mistakes to look at.
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay, RocCurveDisplay
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import ImageResizer, SignCNNClassifier
from sklearn_ece285.datasets import load_image_folder, make_road_signs
from sklearn_ece285.plotting import MisclassifiedImagesDisplay, TrainingHistoryDisplay

plt.rcParams["text.parse_math"] = False  # a folder's name is text, even with $ in it


def draw_signs(root):
    signs = make_road_signs(1600, n_classes=8, size=None, random_state=0)
    rng = np.random.default_rng(0)
    for frame, image in enumerate(signs.images):
        top, left = rng.integers(0, len(image), 2)
        image[top : top + 22, left : left + 22] = rng.integers(20, 90)
        folder = Path(root, signs.target_names[signs.target[frame]])
        folder.mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{signs.groups[frame]:05}_{frame:05}.png")
    return root


with tempfile.TemporaryDirectory() as scratch:
    data = load_image_folder(sys.argv[1] if len(sys.argv) > 1 else draw_signs(scratch))
X, y = data.images, data.target_names[data.target]

# %%
# Split by sign, and fit
# ----------------------
# Frames of one sign look alike. A random split would put them on both sides and flatter the
# score, so both the test set and the validation set take whole groups.
folds = StratifiedGroupKFold(10, shuffle=True, random_state=0)
train, test = next(folds.split(X, y, data.groups))
network = SignCNNClassifier(epochs=10, validation_split=0.1, random_state=0)
model = make_pipeline(ImageResizer(32), network)
model.fit(X[train], y[train], signcnnclassifier__groups=data.groups[train])
print(f"Accuracy on signs never seen: {model.score(X[test], y[test]):.1%}")

TrainingHistoryDisplay.from_estimator(model)

# %%
# Confusion and recall
# --------------------
# Each row is divided by its total, so the diagonal is each class's recall.
side = max(6, 0.45 * len(model.classes_))
_, ax = plt.subplots(figsize=(side, side), layout="constrained")
ConfusionMatrixDisplay.from_estimator(
    model, X[test], y[test], normalize="true", xticks_rotation=90, colorbar=False, ax=ax
)
MisclassifiedImagesDisplay.from_estimator(model, X[test], y[test], n_columns=6)

# %%
# Each class against the rest
# ---------------------------
probabilities = model.predict_proba(X[test])
_, (left, right) = plt.subplots(1, 2, figsize=(10, 5), layout="constrained")
for name, scores in zip(model.classes_[:10], probabilities.T, strict=False):
    RocCurveDisplay.from_predictions(y[test] == name, scores, name=name, ax=left)
    PrecisionRecallDisplay.from_predictions(y[test] == name, scores, name=name, ax=right)
left.set(xlabel="False positive rate", ylabel="True positive rate")
right.set(xlabel="Recall", ylabel="Precision")
plt.show()
