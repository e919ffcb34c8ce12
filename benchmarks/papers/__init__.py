"""The experiments of the two papers behind oddrow, rerun against their comparison methods."""
