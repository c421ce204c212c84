"""The Newton driver and its ways to take a step."""
