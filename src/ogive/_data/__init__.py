"""What a solver may ask of the data, and the passes over X that answer it."""
