"""Video to samples, and samples to time budgets, events and alerts. Everything is about a pen, never one pig."""
