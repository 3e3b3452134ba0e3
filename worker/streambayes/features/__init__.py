"""From a record's bytes to its features. Pure: no service and no file of the user's."""
