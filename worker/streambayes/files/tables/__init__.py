"""How columns and cells become records, whatever the syntax of the file."""
