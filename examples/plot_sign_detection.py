"""
Finding signs in scenes
=======================

A detector learns from scenes with boxes. The signs in them are few, so a classifier that has seen
many more crops names what it finds. Here both are generated. With your own, use
``load_gtsdb`` or ``load_yolo`` for the scenes and ``load_image_folder`` for the crops.
"""

import matplotlib.pyplot as plt
from sklearn.frozen import FrozenEstimator

from sklearn_ece285 import SignCNNClassifier, SignDetector
from sklearn_ece285.datasets import make_road_scenes, make_road_signs
from sklearn_ece285.metrics import average_precisions
from sklearn_ece285.plotting import DetectionDisplay

crops = make_road_signs(800, frames_per_sign=1, size=24, random_state=0)
classifier = SignCNNClassifier(epochs=12, random_state=0).fit(crops.images, crops.target)

train, test = make_road_scenes(60, random_state=0), make_road_scenes(30, random_state=1)
detector = SignDetector(FrozenEstimator(classifier), steps=500, random_state=0)
found = detector.fit(train.images, train.boxes).predict(test.images)
for label, precision in average_precisions(test.boxes, found).items():
    print(f"{test.target_names[label]}: average precision {precision:.2f}")

# %%
# Found boxes are yellow, and true ones dashed green.
_, axes = plt.subplots(2, 2, figsize=(9, 5.8), layout="constrained")
for ax, k in zip(axes.flat, [0, 1, 4, 5], strict=True):
    DetectionDisplay(
        test.images[k], found[k], test.boxes[k], display_labels=test.target_names
    ).plot(ax)
plt.show()
