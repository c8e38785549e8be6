"""Labelling every pixel."""
