"""What a message says was done."""
