"""What can go wrong: the catalogue of operators, and what each action does."""
