"""A file for each label format, which reads and writes it."""
