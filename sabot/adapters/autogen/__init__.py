"""The AutoGen adapter."""
