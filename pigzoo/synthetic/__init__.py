"""The drawn pen, for the demo and the tests."""
