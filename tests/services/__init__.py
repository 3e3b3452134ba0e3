"""Real servers and real workers on loopback, for the tests and the benchmarks."""
