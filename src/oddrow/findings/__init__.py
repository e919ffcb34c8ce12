"""From scores to findings: p-values, flags, blame and the wording of reasons."""
