"""Argument parsing only. Each module imports its machinery late, to keep `--help` quick."""
