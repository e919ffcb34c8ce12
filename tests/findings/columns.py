"""Ordinary columns to put beside the one under test."""

from datetime import date, timedelta


def cost(rng, rows):
    return rng.lognormal(4, 0.5, rows).round(2)


def days(offsets):
    return [date(2022, 1, 1) + timedelta(days=int(offset)) for offset in offsets]
