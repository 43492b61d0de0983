"""Simulated scenes, with no pixels, for the Associator to learn from. Nothing here comes from a data set."""
