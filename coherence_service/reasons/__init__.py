"""Why a model is incoherent and how to mend it, and why a bound is where it is."""
