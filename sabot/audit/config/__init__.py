"""What a user says about a pipeline: its settings and its cases."""
