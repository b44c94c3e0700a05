"""The retina's anatomy: its lines, the graph search, and quality."""
