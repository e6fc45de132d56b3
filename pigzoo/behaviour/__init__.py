"""Stored boxes to time budgets, events and alerts. It never opens a video, and is always about a pen."""
