"""Linear statements: one zero-layer algorithm, on any representation of the atoms."""
