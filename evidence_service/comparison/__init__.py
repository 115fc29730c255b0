"""Which question is better (Pereira and Pericchi 1990, section 4.3)."""
