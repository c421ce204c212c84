"""A fitted model: scoring, saving and describing it. Nothing here loads scikit-learn."""
