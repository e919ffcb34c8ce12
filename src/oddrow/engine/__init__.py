"""Learning and scoring, written once, with a local and a Spark way to run them."""
