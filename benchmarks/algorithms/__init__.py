"""The tables of benchmarks/algorithms/README.md."""
