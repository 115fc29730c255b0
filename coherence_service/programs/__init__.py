"""Linear programs with rational coefficients: HiGHS proposes, and rigorous arithmetic confirms."""
