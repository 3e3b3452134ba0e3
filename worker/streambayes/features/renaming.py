"""A mapping that only renames fields costs next to nothing: the parser itself looks for the other names."""

from collections.abc import Callable

import msgspec
from msgspec.structs import asdict, fields

from streambayes.features.mapping import Mapping
from streambayes.features.records import Document

_OPEN_BRACE = ord("{")


def renaming_decoder[Kind: Document](
    kind: type[Kind], mapping: Mapping
) -> Callable[[bytes], Kind | None] | None:
    """Decodes straight to typed fields, and skips all others. None if the mapping does more than rename.

    The decoder gives None for a record that does not fit, such as one whose class is a list. `Mapping.apply` then
    makes sense of it, or says why not.
    """
    if (renames := mapping.renames) is None:
        return None
    own = {field.encode_name: field for field in fields(kind)}
    names = ({name: name for name in own} if mapping.keeps_names else {}) | renames
    read = [(field, names[name]) for name, field in own.items() if names.get(name)]
    try:
        shape = msgspec.defstruct(
            kind.__name__,
            [(field.name, field.type, None) for field, _ in read],
            rename={field.name: name for field, name in read},
            gc=False,
        )
    except ValueError:  # one name fills two fields, or has a character that JSON escapes
        return None
    from_json, from_messagepack = msgspec.json.Decoder(shape).decode, msgspec.msgpack.Decoder(shape).decode

    def renamed(value: bytes) -> Kind | None:
        try:
            return kind(**asdict(from_json(value) if value[0] == _OPEN_BRACE else from_messagepack(value)))
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            return None

    return renamed
