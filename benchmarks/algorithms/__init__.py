"""The tables of docs/algorithms.md."""
