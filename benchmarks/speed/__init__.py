"""Time and memory, as ratios to the usual ways of doing the job."""
