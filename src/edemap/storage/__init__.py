"""The result folder: its record and arrays. It knows nothing of pages."""
