"""Narrowing the hidden channels of C2f blocks: which to drop, the surgery, and how far to go."""
