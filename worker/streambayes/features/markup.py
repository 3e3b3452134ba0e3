"""HTML to the text that a reader would see. Anything that is not HTML stays as it is."""

import html
import re
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from streambayes import limits
from streambayes.errors import BadRecord, Cause

TAG_START, ENTITY_START = "<", "&"
"""A text with neither has no markup."""

_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|"
    "strong|sub|sup|time|tt|u|var|wbr"
)
_BLOCK = (
    "body|br|center|div|h[1-6]|head|hr|html|iframe|img|input|li|link|meta|ol|p|script|style|table|t[dhr]|ul"
)
_NAME = r"[a-z][a-z0-9-]*+(?::[a-z][a-z0-9-]*+)?"
_UNSEEN = ["script", "style", "template", "iframe", "noembed", "noframes"]

# Text is HTML if it closes a tag, or opens a known one in a way that prose such as `a <b and c> d` does not.
_PROOF = re.compile(
    r"<(?=[/!]|[a-z0-9]++[\s/>])"  # turns down an address at once
    rf"(?:/{_NAME}\s*>|(?:{_BLOCK})\s*/?>|(?:{_BLOCK}|{_INLINE})\s[^<>=]*+=[^<>]*+>|!--|!doctype\s+html)",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_NOT_A_TAG = re.compile(rf"<(?![!?]|/?{_NAME}(?:/?>|\s[^<>]*+>|\s[^<>]*=\s*[\"']))", re.IGNORECASE)
_PARTS_WORDS = re.compile(rf"<(?!/?+(?:{_INLINE})[\s/>]|!--)", re.IGNORECASE | re.ASCII)


def without_markup(text: str) -> str:
    """Drop tags, styles and scripts, and resolve entities. Blocks part words; inline tags do not."""
    if _holds(text, TAG_START, _PROOF):
        if text.count(TAG_START) > limits.HTML_TAGS:
            raise BadRecord(Cause.TOO_LARGE, f"`text` has more than {limits.HTML_TAGS:,} HTML tags")
        return _visible(_PARTS_WORDS.sub(" <", _NOT_A_TAG.sub("&lt;", text)))
    if _holds(text, ENTITY_START, _ENTITY):
        return _ENTITY.sub(lambda entity: _resolved(entity[0]), text)
    return text


_resolved = lru_cache(1024)(html.unescape)


def _holds(text: str, first: str, pattern: re.Pattern[str]) -> bool:
    """As `pattern.search`. `find` gets from one candidate to the next many times faster."""
    at = text.find(first)
    while at >= 0 and not pattern.match(text, at):
        at = text.find(first, at + 1)
    return at >= 0


def _visible(markup: str) -> str:
    page = LexborHTMLParser(markup)
    page.strip_tags(_UNSEEN, recursive=True)
    return page.root.text().strip() if page.root else ""
