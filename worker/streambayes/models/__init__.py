"""Counting and scoring. Pure: the same code serves files and topics."""
