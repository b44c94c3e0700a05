"""The study list: a spreadsheet with a row per scan."""
