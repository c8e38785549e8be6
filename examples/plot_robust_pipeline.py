"""
Robust PCA ahead of a classifier
================================

Some entries of every sample are replaced by gross errors. PCA spreads them over all its
coordinates. Robust PCA sets them aside, in training and in new samples alike.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import HingeLossSVC, RobustPCA

rng = np.random.default_rng(0)
hidden = rng.normal(size=(400, 4))
clean, y = hidden @ rng.normal(size=(4, 80)), hidden.sum(axis=1) > 0
models = {
    "HingeLossSVC": HingeLossSVC(),
    "PCA + HingeLossSVC": make_pipeline(PCA(4), HingeLossSVC()),
    "RobustPCA + HingeLossSVC": make_pipeline(RobustPCA(4), HingeLossSVC()),
}

shares, scores = [0, 0.02, 0.05, 0.1, 0.15], []
for share in shares:
    X = np.where(rng.random(clean.shape) < share, rng.uniform(-60, 60, clean.shape), clean)
    scores.append([cross_val_score(model, X, y, cv=3).mean() for model in models.values()])

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.plot(shares, scores, marker="o", label=list(models))
ax.set(xlabel="share of entries corrupted", ylabel="accuracy")
ax.legend()
plt.show()
