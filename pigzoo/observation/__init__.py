"""Cameras and recordings to stored boxes. It knows no zone and no alert."""
