"""Exact, fast scikit-learn estimators for margins, low-rank structure and road signs."""

from .decomposition import RobustPCA
from .neural_network import FCNSegmenter, ImageResizer, SignCNNClassifier, SignDetector
from .svm import HingeLossSVC, HingeLossSVCCV

__version__ = "0.1.0"

__all__ = [
    "FCNSegmenter",
    "HingeLossSVC",
    "HingeLossSVCCV",
    "ImageResizer",
    "RobustPCA",
    "SignCNNClassifier",
    "SignDetector",
]

# A pickle records a class by its module. Naming the public one lets private modules move.
for _name in __all__:
    globals()[_name].__module__ = __name__
