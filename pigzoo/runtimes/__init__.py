"""A file for each back end, which loads, exports and quantises; and one registry of them."""
