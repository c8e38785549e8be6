"""
The spiral: a kernel machine against a network
==============================================

An RBF machine and a multilayer perceptron learn two spirals, as the training size, the noise and
the L2 regularisation vary.
"""

import warnings

import matplotlib.pyplot as plt
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.datasets import make_spiral
from sklearn_ece285.plotting import MarginDisplay

X, y = make_spiral(300, noise=0.05, random_state=0)
MarginDisplay.from_estimator(HingeLossSVC(10, kernel="rbf", gamma=10).fit(X, y), X, y)


# %%
# Both models add ½ ``l2`` ‖w‖² to their summed loss, so ``C`` is 1 / ``l2``.
def accuracies(n_samples=300, noise=0.05, l2=0.01):
    train = make_spiral(n_samples, noise=noise, random_state=0)
    test = make_spiral(2000, noise=noise, random_state=1)
    machine = HingeLossSVC(1 / l2, kernel="rbf", gamma=10).fit(*train)
    network = MLPClassifier((32, 32), solver="lbfgs", alpha=l2, max_iter=500, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(*train)
    return machine.score(*test), network.score(*test)


sweeps = {
    "n_samples": [30, 100, 300, 1000],
    "noise": [0.01, 0.03, 0.06, 0.12],
    "l2": [1e-4, 1e-2, 1, 100],
}
_, axes = plt.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
for ax, (name, values) in zip(axes, sweeps.items(), strict=True):
    ax.semilogx(values, [accuracies(**{name: value}) for value in values], marker="o")
    ax.set_xticks(values, map(str, values))
    ax.minorticks_off()
    ax.set_xlabel(name)
axes[0].set_ylabel("test accuracy")
axes[0].legend(["HingeLossSVC", "MLPClassifier"])
plt.show()
