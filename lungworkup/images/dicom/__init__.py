"""CT series and segmentations stored as DICOM."""
