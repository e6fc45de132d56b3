"""One path from pixels to boxes, over interchangeable runtimes."""
