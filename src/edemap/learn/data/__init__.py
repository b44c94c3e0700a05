"""The rows of a dataset, their folds, and the windows that are drawn from them."""
