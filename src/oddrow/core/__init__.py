"""What all layers share: errors, array types, encoded rows and findings."""
