"""`sabot fix`: finding the fewest guards that close a test's escapes, by running them."""
