"""The reference pipelines with guards. Until one acts, they send the same requests."""
