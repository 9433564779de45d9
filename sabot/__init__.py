"""Crash tests for agent pipelines. Importing this package loads and patches nothing."""

__version__ = "0.1.0"
