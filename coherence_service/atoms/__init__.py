"""Ways to write all distributions over the atoms as the non-negative solutions of a few linear equations."""
