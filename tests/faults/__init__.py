"""Faults injected into real servers and workers. `python -m tests.faults` makes a long run."""
