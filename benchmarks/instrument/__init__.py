"""Measures the outcome rule against ground truth: python -m benchmarks.instrument"""
