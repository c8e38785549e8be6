"""
The maximum margin
==================

Find the widest margin by gradient descent, compare hard and soft margins, and read the support
vectors, the slack and the KKT conditions from a fitted model.
"""

# %%
# By gradient descent
# -------------------
# From a poor start, the plane turns until no other leaves more room.
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.plotting import MarginDisplay

X, y = make_blobs(80, centers=[(-1.6, -1), (1.6, 1)], cluster_std=0.6, random_state=1)

_, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
for ax, steps in zip(axes, (1, 3, 1000), strict=True):
    model = HingeLossSVC(C=100, solver="gradient", max_iter=steps)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X, y, coef_init=[-1, 3], intercept_init=2)
    MarginDisplay.from_estimator(model, X, y, ax=ax)
    ax.set_title(f"step {model.n_iter_}: objective {model.objective_:.3g}")

# %%
# Hard against soft
# -----------------
# One stray point squeezes the hard margin. A finite ``C`` pays for that point and keeps the room.
X[0], y[0] = (0.9, -0.3), 0

_, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
for ax, C in zip(axes, (np.inf, 0.5, 0.02), strict=True):
    model = HingeLossSVC(C).fit(X, y)
    MarginDisplay.from_estimator(model, X, y, ax=ax)
    ax.set_title(f"C = {C}: margin {model.margin_:.2f}")

# %%
# The KKT conditions
# ------------------
# Beyond the margin α is 0. Inside it, where there is slack, α is ``C``. Only points exactly on the
# margin take values between.
model = HingeLossSVC(C=0.1).fit(X, y)
margins = (2 * y - 1) * model.decision_function(X)
alpha = np.zeros(len(y))
alpha[model.support_] = abs(model.dual_coef_[0])
slack = np.maximum(1 - margins, 0)
print(f"{model.support_.size} support vectors, {np.sum(slack > 1e-9)} with slack")
print(f"Σ αt = {model.dual_coef_.sum():.0e}, duality gap = {model.dual_gap_:.0e}")

_, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
ax.axvline(1, color="grey", linestyle="--")
ax.scatter(margins, alpha)
ax.set(xlabel="t f(x)", ylabel="α")
plt.show()
