"""Verdicts, tables and intervals: a pure function of a run folder, on a bare Python 3.9."""
