"""From a frozen spec to a detector, and from a detector to a file and back."""
