"""Displays of fitted estimators. They need the ``plot`` extra."""

from ._detection import DetectionDisplay
from ._margin import MarginDisplay
from ._network import MisclassifiedImagesDisplay, TrainingHistoryDisplay
from ._separation import SeparationDisplay

__all__ = [
    "DetectionDisplay",
    "MarginDisplay",
    "MisclassifiedImagesDisplay",
    "SeparationDisplay",
    "TrainingHistoryDisplay",
]
