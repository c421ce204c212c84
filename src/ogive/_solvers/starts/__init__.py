"""Good points to start from."""
