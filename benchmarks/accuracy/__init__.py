"""Accuracy of the default method against common detectors."""
