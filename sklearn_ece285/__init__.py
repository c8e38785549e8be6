"""Exact, fast scikit-learn estimators for margins, low-rank structure and road signs."""

__version__ = "0.1.0"

__all__: list[str] = []

# A pickle records a class by its module. Naming the public one lets private modules move.
for _name in __all__:
    globals()[_name].__module__ = __name__
