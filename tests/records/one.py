"""Decoding a single record."""

from streambayes.records.batch import RecordBatch


def decode_one(decoder, value, key=None):
    [record] = decoder.decode(RecordBatch.of([value]), lambda _: key).all_good()
    return record
