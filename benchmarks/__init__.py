"""Measurements on real Apache Kafka and Redis. Each is one command: python -m benchmarks.NAME."""
