"""From bytes or objects to checked records. Pure."""
