"""
PCA against robust PCA
======================

A few gross errors turn PCA's subspace away from the data's. Robust PCA recovers it exactly, until
about a fifth of the entries are wrong.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

from sklearn_ece285 import RobustPCA

rng = np.random.default_rng(0)
basis = rng.normal(size=(5, 100))
clean = rng.normal(size=(300, 5)) @ basis
shares = [0.001, 0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
corrupted = [
    np.where(rng.random(clean.shape) < share, rng.uniform(-50, 50, clean.shape), clean)
    for share in shares
]

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for model in (PCA(5), RobustPCA(5)):
    angles, errors = [], []
    for X in corrupted:
        restored = model.inverse_transform(model.fit_transform(X))
        angles.append(np.degrees(subspace_angles(model.components_.T, basis.T).max()))
        errors.append(np.linalg.norm(restored - clean) / np.linalg.norm(clean))
    left.plot(shares, angles, marker="o", label=type(model).__name__)
    right.semilogy(shares, errors, marker="o")
left.set(xlabel="Share of entries corrupted", ylabel="Angle to the true subspace, degrees")
right.set(xlabel="Share of entries corrupted", ylabel="Relative error of the restored rows")
left.legend()
plt.show()
