"""Measures of 0/1 flags against 0/1 labels, with outliers as positives. A zero denominator gives NaN."""

import numpy as np


def f_score(labels: np.ndarray, flags: np.ndarray) -> float:
    return _ratio(2 * (labels & flags).sum(), labels.sum() + flags.sum())


def detection_rate(labels: np.ndarray, flags: np.ndarray) -> float:
    return _ratio((labels & flags).sum(), labels.sum())


def false_alarm_rate(labels: np.ndarray, flags: np.ndarray) -> float:
    return _ratio((~labels & flags).sum(), (~labels).sum())


def nrmse(labels: np.ndarray, flags: np.ndarray) -> float:
    return _ratio(np.sqrt((labels != flags).mean()), labels.std())


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan
