"""One yes/no question, from its table of counts; or many such tables."""
