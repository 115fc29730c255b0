"""Several questions: fitting a model to records, and weighing patients with it."""
