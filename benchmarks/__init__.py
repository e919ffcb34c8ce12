"""Measurements of oddrow. Not part of the installed package."""
