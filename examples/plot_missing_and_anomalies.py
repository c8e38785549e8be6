"""
Missing values and anomaly scores
=================================

Robust PCA fills the gaps in a table from its low-rank part, without being misled by the errors
among the other entries. It also scores new rows.
"""

# %%
# Fill in
# -------
# The columns are scaled first, because the problem weighs all entries alike. ``RobustScaler`` does
# that without heeding the errors.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import RobustScaler

from sklearn_ece285 import RobustPCA

rng = np.random.default_rng(0)
train, new = np.split(rng.permutation(load_breast_cancer().data), [400])
dirty = np.where(rng.random(train.shape) < 0.03, 10 * train, train)  # slipped decimal points
missing = rng.random(train.shape) < 0.15
dirty[missing] = np.nan

scaler = RobustScaler().fit(dirty)
X, truth = scaler.transform(dirty), scaler.transform(train)
model = RobustPCA().fit(X)
filled = {
    "Column median": SimpleImputer(strategy="median").fit_transform(X),
    "Nearest neighbours": KNNImputer().fit_transform(X),
    "RobustPCA": model.low_rank_,
}
_, ax = plt.subplots(figsize=(6, 2), layout="constrained")
ax.barh(list(filled), [np.abs(table - truth)[missing].mean() for table in filled.values()])
ax.set(xlabel="Mean error of the filled entries, in interquartile ranges")

# %%
# Score new rows
# --------------
# In a quarter of the new rows, each column is shuffled. Every value is then ordinary, and only
# their combination is not.
normal = np.arange(len(new)) % 4 > 0
new[~normal] = rng.permuted(new[~normal], axis=0)
scores = model.score_samples(scaler.transform(new))

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.hist([scores[normal], scores[~normal]], bins=30, stacked=True, label=["Real rows", "Shuffled"])
ax.set(xlabel="score_samples", ylabel="Rows", title=f"ROC AUC {roc_auc_score(normal, scores):.2f}")
ax.legend()
plt.show()
