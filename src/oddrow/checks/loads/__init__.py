"""Checking a whole load against how each of its statistics varied over the history.

No constant in this package was fitted. Each is a judgement, unless its line derives it, and docs/alerts.md
has the rates of false and missed alerts that they give together.
"""
