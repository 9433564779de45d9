"""What the record shows, and what that makes of each claim."""
