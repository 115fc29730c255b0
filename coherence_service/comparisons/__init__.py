"""Comparisons and independence: the statements that are not linear, and the search that solves them globally."""
