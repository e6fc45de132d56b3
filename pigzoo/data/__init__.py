"""One reader for each label format, one dataset type, and what is done to datasets and videos."""
