"""HTML to the text that a reader would see. Anything that is not HTML stays as it is.

Time and memory are linear for all input: no tree is built, and no pattern here reads past the next `<`.
"""

import re
from collections.abc import Iterator

from turbohtml import Token, TokenType, tokenize, unescape

TAG_START, ENTITY_START = "<", "&"
"""A text with neither has no markup."""

_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|"
    "strong|sub|sup|time|tt|u|var|wbr"
)
_BLOCK = "body|br|center|div|h[1-6]|head|hr|html|img|input|li|link|meta|ol|p|table|t[dhr]|ul"
_UNSEEN = "iframe|noembed|noframes|script|style|template"
_ENCLOSING = f"{_UNSEEN}|textarea|title|xmp"
"""Elements that hide all up to their end tag, or make text of it."""
_NAME = r"[a-zA-Z][a-zA-Z0-9-]*+(?::[a-zA-Z][a-zA-Z0-9-]*+|)"
_INLINE_TAGS, _UNSEEN_TAGS = frozenset(_INLINE.split("|")), frozenset(_UNSEEN.split("|"))
_TEXT, _START_TAG, _COMMENT = TokenType.TEXT, TokenType.START_TAG, TokenType.COMMENT

# Text is HTML if it closes a tag, or opens a known one in a way that prose such as `a <b and c> d` does not.
_PROOF = re.compile(
    r"<(?=[/!]|[a-z0-9]++[\s/>])"  # turns down an address at once
    rf"(?:/{_NAME}\s*>|(?:{_BLOCK})\s*/?>|(?:{_BLOCK}|{_INLINE}|iframe|script|style)\s[^<>=]*+=[^<>]*+>"
    r"|!--|!doctype\s+html)",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_NOT_A_TAG = re.compile(rf"<(?!/?+{_NAME}(?:>|\s[^<>]*+>|/>|\s[^<>]*=\s*[\"'])|[!?])")
_OPENING = re.compile(
    rf"<(?=[inpstxINPSTX][a-zA-Z]{{2}})(?ai:({_ENCLOSING}|noscript|plaintext)(?=[\s>]|(/>)))"
)
_CLOSING = re.compile(rf"</({_ENCLOSING})[\s/>]", re.IGNORECASE | re.ASCII)


def without_markup(text: str) -> str:
    """Drop tags, styles and scripts, and resolve entities. Blocks part words; inline tags do not."""
    if _holds(text, TAG_START, _PROOF, ">"):
        return _visible(_disarm_unclosed(_NOT_A_TAG.sub("&lt;", text)))
    if _holds(text, ENTITY_START, _ENTITY, ";"):
        return _ENTITY.sub(lambda entity: unescape(entity[0]), text)
    return text


def _holds(text: str, first: str, pattern: re.Pattern[str], last: str) -> bool:
    """As `pattern.search`. `find` passes over the text on either side many times faster."""
    start = text.find(first)
    return start >= 0 and pattern.search(text, start, text.rfind(last) + 1) is not None


def _disarm_unclosed(markup: str) -> str:
    """A comment or an element that is never closed would swallow the rest, though prose may merely mention it.

    Such an element becomes an ordinary one. So does `noscript`, whose tags the tokeniser would take for text.
    """
    if _OPENING.search(markup):
        closed = {end[1].lower(): end.start() for end in _CLOSING.finditer(markup)}
        markup = _OPENING.sub(
            lambda tag: tag[0] if tag.start() < closed.get(tag[1].lower(), 0) and not tag[2] else "<p", markup
        )
    if "!" in markup:
        end = markup.rfind("-->") + 1
        markup = markup[:end] + markup[end:].replace("<!--", "&lt;!--")
    return markup


def _visible(markup: str) -> str:
    parts = []
    tokens = tokenize(markup, capture_attributes=False)
    for token in tokens:
        if (kind := token.type) is _TEXT:
            parts.append(token.data or "")
        elif (tag := token.tag) not in _INLINE_TAGS and kind is not _COMMENT:
            parts.append(" ")
            if tag in _UNSEEN_TAGS and kind is _START_TAG:
                _skip(tokens, tag)
    return "".join(parts).replace("\0", "").strip()


def _skip(tokens: Iterator[Token], tag: str) -> None:
    """Pass over an element's content and its end tag. Templates can nest."""
    depth = 1
    for token in tokens:
        if token.tag == tag:
            depth += 1 if token.type is _START_TAG else -1
            if not depth:
                return
