"""A table of patients, scored with a model or a profile, batch by batch."""
