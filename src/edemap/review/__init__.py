"""People's corrections to results."""
