"""The fitted attributes, from the solvers' results."""

from typing import Any

import numpy as np

from .._threads import Team, row_blocks
from ._kernels import KernelRows
from ._multiclass import Machines, Scheme
from ._on_cluster import remote_support
from ._validation import Data


def fitted_attributes(
    data: Data, scheme: Scheme, rows: Any, machines: Machines, is_doubled: bool
) -> dict[str, Any]:
    flip, kernel = (
        orientation(scheme),
        rows.kernel.function if isinstance(rows, KernelRows) else "linear",
    )
    if data.blocks is None:
        support, vectors, dual, counts = _support(data, machines.dual, kernel, rows.crew)
    else:
        support, vectors, dual, counts = remote_support(data, machines.dual, len(scheme.problem_of))
    # A negative ‖w‖² also shows that a kernel is indefinite, and then the gap bounds nothing.
    is_indefinite = isinstance(rows, KernelRows) and rows.is_indefinite
    is_bounded = not is_indefinite and (machines.squared_norm >= -1e-9 * abs(machines.primal)).all()
    objective = machines.primal * (2 if is_doubled else 1)
    with np.errstate(divide="ignore"):
        margin = machines.squared_norm.clip(min=0) ** -0.5 * (1 if is_bounded else np.nan)
    attributes = {
        "classes_": data.classes,
        "shape_fit_": data.X.shape,
        "multi_class_": "ovo" if scheme.pairwise else "ovr",
        "support_": support,
        "support_vectors_": vectors,
        "n_support_": counts,
        "dual_coef_": flip * dual + 0.0,  # adding zero clears the sign of −0
        "intercept_": flip * machines.intercept + 0.0,
        "objective_": float(objective[0]) if scheme.n_classes == 2 else objective,
        "margin_": float(margin[0]) if scheme.n_classes == 2 else margin,
        "dual_gap_": float(machines.gaps.max()) if is_bounded else np.nan,
        "n_iter_": max(int(machines.n_iter.max()), 1),
    }
    if kernel == "linear":
        coef, centre = _linear_parts(rows, scheme, data.labels, machines)
        # In this order, a sparse product need not copy it.
        attributes["coef_"] = np.add(flip * coef, 0.0, order="F")
        attributes["intercept_"] -= attributes["coef_"] @ centre
    return attributes


def _support(data: Data, dual: np.ndarray, kernel: Any, crew: Team) -> tuple:
    chosen = np.flatnonzero(dual.any(axis=0))
    labels = data.labels[chosen].astype(np.min_scalar_type(data.classes.size))
    chosen = chosen[np.argsort(labels, kind="stable")]
    support = data.kept[chosen]
    vectors = np.empty((0, 0)) if kernel == "precomputed" else _take(data.X, support, crew)
    return support, vectors, dual[:, chosen], np.bincount(labels, minlength=data.classes.size)


def orientation(scheme: Scheme) -> float:
    """Solvers take the first class as positive. With two classes, users expect the second."""
    return -1.0 if scheme.n_classes == 2 else 1.0


def _take(X: Any, index: np.ndarray, crew: Team) -> Any:
    """Return ``X[index]``. With many support vectors this copy is a quarter of a fit."""
    if not (isinstance(X, np.ndarray) and X.flags.c_contiguous):
        return X[index]
    out = np.empty((index.size, X.shape[1]), X.dtype)
    blocks = row_blocks(index.size, 2**20 // X.shape[1])
    crew.map(lambda block: X.take(index[block], 0, out[block], mode="clip"), blocks)
    return out


def _linear_parts(
    rows: Any, scheme: Scheme, labels: np.ndarray, machines: Machines
) -> tuple[Any, np.ndarray]:
    """Return w of each linear machine, and the centre that its intercept refers to."""
    if not isinstance(rows, KernelRows):
        return machines.coef, rows.centre
    dual = np.zeros((scheme.n_problems, labels.size))
    dual[scheme.problem_of[:, labels], np.arange(labels.size)] = machines.dual
    coef, centre = dual @ rows.points.values, rows.kernel.centre
    return coef, np.zeros(coef.shape[1]) if centre is None else centre
