"""What each column's text means: its kind, its encoding and how to speak of its values."""
