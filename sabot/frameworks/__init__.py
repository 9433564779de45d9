"""Attaching to a framework from outside. Importing this package imports none of them."""
