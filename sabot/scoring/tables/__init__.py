"""Each function here builds one table from a scoreboard. `sections` puts them in order."""
