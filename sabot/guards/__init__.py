"""Checks for production. They need no harness, and import none of it."""
