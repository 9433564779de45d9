"""Crash-testing a user's own pipeline, without changing it."""
