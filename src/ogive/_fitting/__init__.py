"""From a checked problem to its solution, path or batch. Nothing here loads scikit-learn."""
