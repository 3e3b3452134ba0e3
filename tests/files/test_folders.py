import pytest

from streambayes.errors import Misconfigured


def test_each_subfolder_is_a_class(tmp_path, write, source):
    write("news/law/2026/1.txt", "\ufeffvote\r\nbill\r\n")
    write("news/law/2", "Note: not a mail")
    write("news/spam/0001.9f3a", "Received: by example.org\nSubject: Win\n\nnow")
    write("news/spam/.DS_Store", b"\xff")
    opened = source(tmp_path / "news")
    assert [(row.record.class_, row.record.text, row.record.source) for row in opened] == [
        ("law", "Note: not a mail", "news"),
        ("law", "vote\nbill", "news"),
        ("spam", "Win\nnow", "news"),
    ]
    assert opened.position == opened.size


def test_moving_a_file_to_another_class_keeps_its_id(tmp_path, write, records):
    write("ham/1.txt", "win now")
    [before] = records(tmp_path)
    (tmp_path / "ham").rename(tmp_path / "spam")
    [after] = records(tmp_path)
    assert (after.id, after.class_) == (before.id, "spam")


def test_a_file_that_cannot_be_read_is_a_bad_row(tmp_path, write, source):
    write("law/1.txt", "选举".encode("gb18030"))
    write("law/2.csv", "class,text")
    write("law/3.txt", "vote")
    encoded, table, good = source(tmp_path)
    assert "--encoding" in encoded.error.reason
    assert "on its own" in table.error.reason
    assert good.record.text == "vote"


def test_an_empty_folder_says_so(tmp_path, source):
    with pytest.raises(Misconfigured, match="no files"):
        source(tmp_path)
