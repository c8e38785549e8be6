"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import ``module``, or name the extra that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which comes with the '{extra}' extra of "
            f'sklearn-ece285. In its checkout, run: pip install ".[{extra}]"'
        ) from error
