"""Scoring the detectors against the failure modes of MAST, on its MAD files."""
