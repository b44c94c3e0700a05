"""The rows of a dataset, and their folds."""
