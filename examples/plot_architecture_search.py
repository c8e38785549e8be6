"""
A grid search over architectures
================================

The network's parameters are flat, so an architecture is a point in an ordinary grid. With no
argument the signs are drawn. To use a folder per class of your own, run::

    python plot_architecture_search.py path/to/folders
"""

# %%
# Search
# ------
# The folds keep the frames of one physical sign together. The budget of epochs is small, so the
# search favours networks that learn quickly.
import sys

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold

from sklearn_ece285 import SignCNNClassifier
from sklearn_ece285.datasets import load_image_folder, make_road_signs

if len(sys.argv) > 1:
    data = load_image_folder(sys.argv[1], size=24)
else:
    data = make_road_signs(480, n_classes=8, size=24, random_state=0)

search = GridSearchCV(
    SignCNNClassifier(epochs=8, random_state=0),
    {"filters": [(4,), (8, 16), (16, 32, 64)], "dense_units": [(16,), (128,)]},
    cv=StratifiedGroupKFold(3),
)
search.fit(data.images, data.target, groups=data.groups)
print(f"Best: {search.best_params_}, with {search.best_score_:.1%}")

# %%
# Accuracy against time
# ---------------------
results = search.cv_results_
names = [f"filters {it['filters']}, dense {it['dense_units'][0]}" for it in results["params"]]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
left.errorbar(results["mean_test_score"], names, xerr=results["std_test_score"], fmt="o")
left.set_xlabel("Accuracy over the folds")
right.barh(names, results["mean_fit_time"])
right.set_xlabel("Seconds per fit")
plt.show()
