"""Parameter validation. The only module that imports private names of scikit-learn."""

from sklearn.utils._param_validation import (
    Interval,
    Options,
    StrOptions,
    validate_params,
)

__all__ = [
    "Interval",
    "Options",
    "StrOptions",
    "validate_params",
]
