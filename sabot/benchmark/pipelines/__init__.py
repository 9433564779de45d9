"""The reference pipelines: ordinary framework code that knows nothing of faults."""
