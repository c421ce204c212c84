"""The ways to take a step. The planner chooses among them."""
