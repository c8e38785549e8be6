"""
Choosing C, and calibrating probabilities
=========================================

A grid search over ``C`` with its validation curve, the same scores from a path of warm starts, and
probabilities from the chosen machine.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, train_test_split

from sklearn_ece285 import HingeLossSVC, HingeLossSVCCV

X, y = make_classification(6000, n_informative=6, flip_y=0.1, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=1000, random_state=0)
Cs = np.logspace(-2, 3, 11)

grid = GridSearchCV(HingeLossSVC(kernel="rbf"), {"C": Cs}, return_train_score=True)
grid.fit(X_train, y_train)
path = HingeLossSVCCV(Cs, kernel="rbf").fit(X_train, y_train)
print(f"GridSearchCV chose C = {grid.best_params_['C']:.3g}, and HingeLossSVCCV {path.C_:.3g}")

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.semilogx(Cs, grid.cv_results_["mean_train_score"], label="training")
ax.semilogx(Cs, grid.cv_results_["mean_test_score"], label="validation")
ax.semilogx(Cs, path.scores_.mean(axis=0), "k.", label="HingeLossSVCCV")
ax.set(xlabel="C", ylabel="accuracy")
ax.legend()

# %%
# Probabilities
# -------------
# A decision value is a distance, not a probability. ``CalibratedClassifierCV`` learns the map from
# one to the other on held-out folds.
calibrated = CalibratedClassifierCV(grid.best_estimator_, ensemble=False).fit(X_train, y_train)
CalibrationDisplay.from_estimator(calibrated, X_test, y_test, n_bins=10)
plt.show()
