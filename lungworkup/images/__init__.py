"""CT and masks with their geometry; files and DICOM."""
