"""Measuring closeout detectors. The checker and its hooks import nothing from here."""
