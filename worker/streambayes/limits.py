"""How large things may get. A record past a limit is rejected."""

RECORD_BYTES = 4 * 1024 * 1024
DECOMPOSED_LENGTH = RECORD_BYTES
"""Characters in a record's text and tags, once decomposed as by NFKD. One character can become 18."""
FEATURES = 200_000
"""Distinct features in a sample; also the entries of `tags` or `features` in any record."""
NESTING = 10_000
"""Lists and objects within one another. The parsers manage this many on the usual stack of 8 MB."""
VALUES = 1_000_000
"""Keys and values in a record, at any depth. One byte of MessagePack can become 90 of Python's."""
COMPOUND_KEYS = 1_000
"""MessagePack keys that are lists. Any number of them can share a hash, which makes a dict quadratic."""
NAME_LENGTH = 1_024
"""Characters in an id, a tag, a source, or a feature's name or text value."""
CLASS_LENGTH = 200
CLASSES = 1_000
"""The default of `--max-classes`."""
ALIASES = 10_000
WEIGHT = 1_000_000
COUNT = 1_000_000
"""A number in `features` that is read as a count."""
SAMPLE_MASS = 10**12
"""What one sample may add to the counters in all, in thousandths."""
MODEL_MASS = 2**53 - 1
"""The sum of a model's counters, in thousandths: up to here Lua's doubles hold every one exactly."""
TIME = 253_402_300_800_000
"""The year 10000 in epoch milliseconds. A later time is in the wrong unit, and nothing could correct it."""
