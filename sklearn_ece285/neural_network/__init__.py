"""A convolutional classifier of small images, and the resizer that feeds it."""

from ._classifier import SignCNNClassifier
from ._resizer import ImageResizer

__all__ = ["ImageResizer", "SignCNNClassifier"]
