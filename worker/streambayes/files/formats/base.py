from streambayes.files.schema import Schema

__all__ = ["Schema"]
