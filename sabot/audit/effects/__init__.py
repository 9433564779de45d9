"""Keeping a pipeline's writes from being made twice."""
