"""Displays of fitted estimators. They need the ``plot`` extra."""

from ._network import MisclassifiedImagesDisplay, TrainingHistoryDisplay

__all__ = ["MisclassifiedImagesDisplay", "TrainingHistoryDisplay"]
