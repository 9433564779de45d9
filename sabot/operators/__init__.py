"""Faults, and the sites at which they are planted."""
