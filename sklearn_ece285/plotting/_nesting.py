"""Finding our estimator inside searches and pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def innermost(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers ahead of the classifier in searches and pipelines, and itself."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        check_is_fitted(estimator)
        return [], estimator
    ahead, last = innermost(estimator[-1])
    return [estimator[:-1]] * (len(estimator) > 1) + ahead, last
