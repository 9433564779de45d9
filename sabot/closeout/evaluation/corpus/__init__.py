"""Reading, checking, collecting and labelling closing messages."""
