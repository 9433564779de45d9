"""What a fault came to, judged by what the run delivered. SPEC.md states the rule."""
