"""From articles to results."""
