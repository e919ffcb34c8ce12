"""What all layers share: errors, threads, array types, encoded rows, findings and alerts."""
