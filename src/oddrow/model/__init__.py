"""What is learned, and its file."""
