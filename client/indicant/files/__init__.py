"""Files as users save them: the one place where tables and text are read and written."""
