import pytest

from streambayes.errors import BadRecord, Misconfigured
from streambayes.records.mapping import FieldMapping

EDIT = {
    "op": "u",
    "source": {"connector": "mysql"},
    "after": {
        "id": 8812,
        "status": "published",
        "weight": 0,
        "title": "Rates cut",
        "body": "<p>Banks</p>",
        "sections": [{"slug": "business"}],
        "tags": [{"name": "bank"}],
    },
}
CHANGES = FieldMapping(
    {
        "id": "after.id || before.id",
        "class": "after.sections[].slug",
        "text": "[after.title, after.lead, after.body]",
        "tags": "map(&name, after.tags)",
        "forget": "op == 'd'",
    },
    "after.status == 'published'",
    only_mapped=True,
)
DELETION = {"op": "d", "before": {"id": 8812}, "after": None}


def mapped(field, expression, record, key=None):
    return FieldMapping({field: expression}, None, only_mapped=True).apply(record, key).get(field)


def test_an_outside_record_gives_only_its_mapped_fields():
    assert CHANGES.apply(EDIT) == {
        "id": 8812,
        "class": "business",
        "text": "Rates cut\n<p>Banks</p>",
        "tags": ["bank"],
        "forget": False,
    }


def test_a_draft_is_filtered_out():
    assert CHANGES.apply({"op": "u", "after": {"status": "draft"}}) is None


def test_a_deletion_passes_the_filter_as_a_forget_but_not_as_an_article():
    assert CHANGES.apply(DELETION) == {"id": 8812, "forget": True}
    assert CHANGES.for_articles().apply(DELETION) is None


def test_only_true_itself_forgets():
    mapping = FieldMapping({"forget": "deleted"}, "live", only_mapped=True)
    assert mapping.apply({"deleted": "false", "live": False}) is None


def test_unmapped_fields_keep_their_names_in_a_file_and_under_a_filter_alone():
    record = {"id": 1, "class": "old", "weight": 0, "desk": "law"}
    in_file = FieldMapping({"class": "desk", "weight": ""}, None, only_mapped=False)
    assert in_file.apply(record) == {"id": 1, "class": "law", "desk": "law"}
    assert FieldMapping({}, "weight", only_mapped=True).apply(record) == record


def test_a_mapped_field_that_is_missing_does_not_fall_back_on_its_own_name():
    assert FieldMapping({"class": "desk"}, None, only_mapped=False).apply({"class": "old"}) == {}


@pytest.mark.parametrize("name", ["类别", "Article Text", "sub-section", "2024", "after.desk"])
def test_any_column_name_is_a_plain_name(name):
    assert mapped("class", name, {name: "law"}) == "law"


def test_a_dotted_path_stops_at_anything_but_an_object():
    assert mapped("class", "after.类别", {"after": {"类别": "law"}}) == "law"
    assert mapped("class", "after.desk.slug", {"after": {"desk": "law"}}) is None


@pytest.mark.parametrize(
    ("expression", "key", "expected"),
    [
        ("key()", b"a1", "a1"),
        ("key()", b"{guid}", "{guid}"),
        ("key()", None, None),
        ("key()", b'\0\0\0\0\n"a1"', "a1"),
        ("key().id", b'{"id": 7}', 7),
        ("key().payload.id", b'\0\0\0\0\1{"payload": {"id": 7}}', 7),
    ],
)
def test_the_key_is_its_text_or_its_json_value(expression, key, expected):
    assert mapped("id", expression, {}, key) == expected


def test_empty_lists_are_no_class_and_no_text():
    assert mapped("class", "desks", {"desks": []}) is None
    assert mapped("text", "[title, body]", {}) is None


def test_text_fields_may_be_numbers_and_lists_of_paragraphs():
    assert mapped("text", "[title, body]", {"title": 1984, "body": ["a", "b"]}) == "1984\na\nb"


@pytest.mark.parametrize(
    ("field", "expression", "reason"),
    [
        ("class", "desks", "one class"),
        ("text", "[desks, author]", "dict"),
        ("text", "join(' ', missing)", "--map text"),
        ("id", "key()", "--map id"),
        ("forget", "desks[0] > `1`", "--map forget"),
    ],
)
def test_a_failure_on_one_record_is_a_bad_record(field, expression, reason):
    with pytest.raises(BadRecord, match=reason):
        mapped(field, expression, {"desks": ["a", "b"], "author": {}}, b"\xff")


@pytest.mark.parametrize(
    ("fields", "where", "message"),
    [
        ({"desk": "class"}, None, "no such field"),
        ({"text": "[title, "}, None, "--map text"),
        ({"text": "after."}, None, "--map text"),
        ({"text": "lower(title[:2])"}, None, "lower"),
        ({}, "op = 'd'", "--where"),
        ({}, "status is published", "--where"),
    ],
)
def test_a_mistake_in_the_mapping_is_refused_at_once(fields, where, message):
    with pytest.raises(Misconfigured, match=message):
        FieldMapping(fields, where, only_mapped=True)


@pytest.mark.parametrize("expression", ["key().id", "to_number(serial)"])
@pytest.mark.parametrize(("number", "id_"), [(2**64 - 1, 2**64 - 1), (2**64, str(2**64))])
def test_an_id_too_large_for_a_messagepack_result_becomes_text(expression, number, id_):
    mapping = FieldMapping({"id": expression}, None, only_mapped=True)
    assert mapping.apply({"serial": str(number)}, b'{"id": %d}' % number) == {"id": id_}
