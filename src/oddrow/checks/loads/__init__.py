"""Checking a whole load against how each of its statistics varied over the history."""
