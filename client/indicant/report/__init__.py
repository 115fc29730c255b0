"""Reports: one self-contained HTML page, and its figures for a paper. They need the `report` extra."""
