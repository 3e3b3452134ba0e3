import hashlib
import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes.text import characters
from streambayes.text.tokens import hash_names, script_groups, tokeniser
from streambayes.text.vocabulary import Vocabulary
from tests import reference
from tests.data import load

# Characters that fold, expand, combine, vanish or split, in the scripts that the reference knows.
AWKWARD = (
    "aZ9 ,_:ßİǰéé\u0301\u0323\u0338=\u00ad\u200d\ufe0fＮ１，…ﬁ℃½東京でｶﾞー한\u1100\u1161กิ้भार्तЖς😀\n\x00\u3000"
)
texts = st.text(AWKWARD, max_size=30)


def tokenise(*batch, **options):
    tokens = tokeniser(*batch, **options)()
    assert tokeniser(*batch, **options, spelling=False)().hashes.tolist() == tokens.hashes.tolist()
    return tokens


def names(text="", tags=(), named=None, **options):
    tokens = tokenise([text], [tags], [named or {}], **options)
    spelled = tokens.names(np.arange(len(tokens.hashes)))
    assert hash_names(spelled).tolist() == tokens.hashes.tolist()
    return spelled


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Goal, GOAL! x_y 3-1", "goal goal x y 3 1"),
        ("भारत ने मैच जीता", "भारत ने मैच जीता"),
        ("東京で選挙", "東 京 東京 で 京で 選 で選 挙 選挙"),
        ("央行，降准", "央 行 央行 降 准 降准"),
        ("看NBA吧", "看 nba 吧"),
        ("ＮＢＡ", "nba"),
        ("caf\u00e9 cafe\u0301", "café café"),
        ("foot\u00adball 足\u200d球", "football 足 球 足球"),
        ("Straße STRASSE", "strasse strasse"),
        ("?! … 😀", ""),
    ],
)
def test_text_gives_these_words(text, expected):
    assert names(text) == expected.split()


def test_a_tag_is_one_trimmed_and_folded_feature():
    assert names(tags=[" World Ｃup\u3000", 7, "a:b", "", " ", "等…"]) == [
        "tag:world cup",
        "tag:7",
        "tag:a:b",
        "tag:等...",
    ]


def test_word_pairs_join_spaced_words_only():
    pairs = Counter(names("New  York, ci\u00adty 北京 now", word_pairs=True)) - Counter(
        names("New York city 北京 now")
    )
    assert list(pairs) == ["new york", "york city"]


def test_a_word_of_another_script_joins_the_group_of_its_text():
    spelled = names("看NBA 2018", ["x"], {"count:y": 2}, by_script=True) + names(
        "球赛 NBA 2018 19 20 21", by_script=True
    )
    assert spelled[:5] == ["latin:看", "nba", "2018", "tag:x", "count:y"]
    assert spelled[5:10] == ["球", "赛", "球赛", "han:nba", "han:2018"]
    groups = [characters.SCRIPTS[group] for group in script_groups(spelled[:10])]
    assert groups == ["latin"] * 3 + ["none"] * 2 + ["han"] * 5


def test_characters_newer_than_unicode_14_separate_words_on_every_python():
    kawi_letter, modifier_that_folds_to_a_letter = "\U00011f04", "\U0001e030"
    assert names(f"a{kawi_letter}b{modifier_that_folds_to_a_letter}ß") == ["a", "b", "ss"]
    assert names(tags=[modifier_that_folds_to_a_letter + "ß"]) == [f"tag:{modifier_that_folds_to_a_letter}ss"]


def test_the_table_is_the_one_that_stored_models_were_counted_with():
    assert hashlib.sha256(characters.table().astype("<u4").tobytes()).hexdigest()[:16] == "c4ef6666b00fbc9e"


def test_every_character_folds_as_unicode_says():
    known = [chr(point) for point in np.flatnonzero(~characters.table() & characters.UNASSIGNED)]
    tags = [f"x{character}x" for character in known if unicodedata.category(character) != "Cs"]
    assert len(characters.table()) == sys.maxunicode + 1
    assert names(tags=tags) == [f"tag:{reference.fold(tag)}" for tag in tags]


@given(st.lists(st.tuples(texts, st.lists(texts, max_size=3)), max_size=6))
def test_a_batch_equals_the_plain_tokeniser(documents):
    vocabulary = Vocabulary()
    tokens = tokenise([text for text, _ in documents], [tags for _, tags in documents], [{}] * len(documents))
    starts, features, amounts = vocabulary.matrix(tokens, add=True)
    for d, (text, tags) in enumerate(documents):
        entries = range(starts[d], starts[d + 1])
        found = {vocabulary.names[features[at]]: amounts[at] for at in entries}
        assert found == reference.features({"text": text, "tags": tags})


@given(st.text(), st.lists(st.text()), st.booleans(), st.booleans())
def test_any_text_gives_names_that_hash_back_to_their_tokens(text, tags, by_script, word_pairs):
    assert all(names(text, tags, {f"count:{text}": 1}, by_script=by_script, word_pairs=word_pairs))


def test_unknown_features_are_skipped_and_repeats_summed():
    vocabulary = Vocabulary()
    vocabulary.add(["b", "a"])
    for _ in range(2):
        matrix = vocabulary.matrix(tokenise(["x a x b a", "", "x", "b x"], [()] * 4, [{}] * 4))
        assert [part.tolist() for part in matrix] == [[0, 2, 2, 2, 3], [1, 0, 0], [2, 1, 1]]


@pytest.mark.parametrize("name", ["en/bbc", "zh/cnews"])
def test_real_articles_equal_the_plain_tokeniser(shared_data, name):
    for article in load(shared_data, name, "test")[:100]:
        assert Counter(names(article["text"], by_script=True)) == reference.features(article, by_script=True)
