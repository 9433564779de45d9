"""The CrewAI adapter."""
