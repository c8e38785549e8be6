"""The functions of ``_kernels`` for the arrays of other libraries: its formulas, without loops."""

from typing import Any

from ._device import double, namespace
from ._entrywise import keep
from ._kernels import advanced, multiplier_of, operand_of, settled


def _totals(*terms: Any) -> Any:
    """Return the sums as one array, so that they take one transfer."""
    xp = namespace(terms[0])
    return double(xp.stack([xp.sum(term) for term in terms]))


def survey(X: Any) -> Any:
    seen = X == X
    return _totals(namespace(X).astype(seen, X.dtype), keep(seen, abs(X)))


def operand(X: Any, T: Any, step: Any, out: None) -> Any:
    return operand_of(X, T, step[0], step[1], step[2])


def deflate(M: Any, direction: Any, out: None) -> Any:
    along = (M @ direction)[:, None]
    return namespace(M).concat([M - along * direction, along], axis=1)


def advance(X: Any, T: Any, L: Any, step: Any, relaxation: float) -> Any:
    xp = namespace(X)
    T[...], terms = advanced(X, T, L, *xp.unstack(step), relaxation, xp.ones_like(step[0]))
    return _totals(*terms)


def multiplier(X: Any, T: Any, bound: float, slope: float, out: None) -> tuple:
    C = multiplier_of(X, double(T), bound, slope)
    return C, float(namespace(X).sum(keep(X == X, C * X)))


def settle(X: Any, T: Any, L: Any, bound: float, knee: float, crumb: float) -> Any:
    sparse, loss, crumbs = settled(X, double(T), L, bound, knee, crumb)
    T[...] = namespace(T).astype(sparse, T.dtype, copy=False)
    return _totals(loss, crumbs)
