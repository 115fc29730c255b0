"""Patient records: their answers coded, and models fitted to them and compared."""
