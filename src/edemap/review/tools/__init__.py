"""What a grader's gestures on the page mean, as edits."""
