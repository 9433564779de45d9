"""Showing a scoreboard to people. Nothing here changes a figure."""
