"""Results for other programs: tables, NIfTI and DICOM."""
