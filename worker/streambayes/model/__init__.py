"""What a model is: counters, classes, settings and results, and the interface of an algorithm."""
