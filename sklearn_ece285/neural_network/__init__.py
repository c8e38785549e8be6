"""Convolutional networks that name, find and outline things in images."""

from ._classifier import SignCNNClassifier
from ._detection._estimator import SignDetector
from ._resizer import ImageResizer
from ._segmentation._estimator import FCNSegmenter

__all__ = ["FCNSegmenter", "ImageResizer", "SignCNNClassifier", "SignDetector"]
