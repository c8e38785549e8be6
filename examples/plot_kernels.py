"""
Kernels and the dual representation
===================================

The four kernels on one data set, and why a support vector machine needs few of its samples.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.plotting import MarginDisplay

X, y = make_moons(200, noise=0.18, random_state=0)
X -= X.mean(axis=0)
kernels = {
    "linear": {},
    "poly": {"coef0": 1},
    "rbf": {"gamma": 2},
    "sigmoid": {"gamma": 0.3, "coef0": -1},
}

_, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
for ax, (kernel, options) in zip(axes.flat, kernels.items(), strict=True):
    model = HingeLossSVC(C=10, kernel=kernel, **options).fit(X, y)
    MarginDisplay.from_estimator(model, X, y, ax=ax)
    ax.set_title(f"{kernel}: {model.score(X, y):.0%} right")

# %%
# Dense against sparse coefficients
# ---------------------------------
# Kernel ridge regression and the machine both predict with Σ aᵢ k(xᵢ, x). The squared loss gives
# every sample a coefficient. The hinge gives none to those beyond the margin.
ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=2).fit(X, 2 * y - 1)
machine = HingeLossSVC(C=10, kernel="rbf", gamma=2).fit(X, y)
sparse = np.zeros(len(y))
sparse[machine.support_] = machine.dual_coef_[0]

_, axes = plt.subplots(2, figsize=(9, 4.5), sharex=True, layout="constrained")
for ax, name, values in zip(axes, ("Kernel ridge", "SVM"), (ridge.dual_coef_, sparse), strict=True):
    ax.bar(range(len(y)), values, width=1)
    ax.set_title(f"{name}: {np.count_nonzero(values)} of {len(y)} coefficients are not zero")
axes[1].set_xlabel("sample")
plt.show()
