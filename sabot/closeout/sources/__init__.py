"""Readers that turn each source into the one event list."""
