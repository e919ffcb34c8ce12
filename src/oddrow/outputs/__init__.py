"""What is made of findings: files, a summary and a page."""
