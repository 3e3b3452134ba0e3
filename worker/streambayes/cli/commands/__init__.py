"""Options and output. The work is done elsewhere."""
