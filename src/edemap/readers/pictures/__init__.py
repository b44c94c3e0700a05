"""Picture files, alone or stacked into a volume."""
