"""Displays of fitted estimators. They need the ``plot`` extra."""

from ._margin import MarginDisplay
from ._network import MisclassifiedImagesDisplay, TrainingHistoryDisplay

__all__ = ["MarginDisplay", "MisclassifiedImagesDisplay", "TrainingHistoryDisplay"]
