"""What all our estimators share: fits that are all or nothing, and versioned pickles."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator

from ._cluster import is_dask

FORMAT_VERSION = 1

Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """An estimator whose pickle holds parameters, plain arrays and a format version."""

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_format_version": FORMAT_VERSION}
        # Dask arrays refer to a cluster that will be gone, and may be larger than memory.
        if remote := [name for name, value in state.items() if name[-1] == "_" and is_dask(value)]:
            warnings.warn(
                f"{', '.join(remote)} are Dask arrays and are not saved with the model. "
                "To keep one, write it out with to_zarr.",
                stacklevel=2,
            )
        return {name: value for name, value in state.items() if name not in remote}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, and this version of "
                f"sklearn-ece285 reads formats up to {FORMAT_VERSION}. Upgrade sklearn-ece285."
            )
        super().__setstate__(state)


def fitting(fit: Method) -> Method:
    """Validate the parameters before ``fit``, and put the estimator back as it was if it fails.

    Only the attributes are put back, so ``fit`` must replace their values, not change them.
    """

    @wraps(fit)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        self._validate_params()
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)
