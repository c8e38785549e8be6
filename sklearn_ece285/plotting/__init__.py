"""Displays of fitted estimators. They need the ``plot`` extra."""
