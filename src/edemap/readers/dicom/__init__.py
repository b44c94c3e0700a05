"""DICOM Ophthalmic Tomography."""
