"""Detections and truth to metrics. Nothing here knows a model."""
