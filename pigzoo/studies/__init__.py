"""The papers' experiments, on your data."""
