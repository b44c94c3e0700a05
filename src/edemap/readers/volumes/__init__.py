"""Voxel formats that are not particular to OCT."""
