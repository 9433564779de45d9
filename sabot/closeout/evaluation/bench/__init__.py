"""Running a detector over a labelled corpus."""
