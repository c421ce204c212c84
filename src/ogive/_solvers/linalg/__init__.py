"""Stand-ins for the Hessian, and the solvers of its linear and quadratic problems."""
