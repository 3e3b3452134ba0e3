import gzip
import mailbox
import tarfile
from collections import Counter
from email.message import EmailMessage

import pytest

from streambayes.errors import Misconfigured

SPAM = {"class": "'spam'"}


def message(body, **content):
    mail = EmailMessage()
    mail["From"] = "Zoë <zoe@example.org>"
    mail["Subject"] = "选举 news"
    mail.set_content(body, **content)
    return mail


def test_the_text_is_subject_sender_and_decoded_body(write, records):
    mail = message("央行降准", charset="gb18030", cte="base64")
    mail.add_alternative("<p>the same again</p>", subtype="html")
    mail.add_attachment("attached", filename="a.txt")
    [record] = records(write("a.eml", mail.as_bytes()), SPAM)
    assert (record.class_, record.text) == ("spam", "选举 news\nZoë zoe@example.org\n央行降准")


def test_an_html_body_is_passed_on_and_parts_can_be_mapped(write, records):
    path = write("a.eml", message("<p>Win</p>", subtype="html").as_bytes())
    [record] = records(path, {"text": "body", "id": "file", "tags": "[from]"})
    assert (record.text, record.id, record.tags) == ("<p>Win</p>", "a.eml", ["Zoë <zoe@example.org>"])


def test_a_mail_that_names_no_known_charset_is_read_by_the_encoding_option(write, records):
    path = write("a.eml", "Subject: 选举\nContent-Type: text/plain; charset=x\n\n央行".encode("gb18030"))
    assert records(path, encoding="gb18030")[0].text == "选举\n央行"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_mbox_gives_each_message(tmp_path, write, records, pack):
    box = mailbox.mbox(tmp_path / "written")
    for body in ("one\nFrom here on", "two"):
        box.add(message(body))
    box.close()
    path = write("Junk", pack((tmp_path / "written").read_bytes()))
    assert [record.text for record in records(path, {"text": "body"})] == ["one\nFrom here on", "two"]


@pytest.mark.parametrize("name", ["a.mbox", "Junk"])
@pytest.mark.parametrize(("start", "line_end"), [("", "\r"), ("", "\r\n"), ("\ufeff", "\n")])
def test_an_mbox_reads_the_same_however_it_was_saved(write, records, name, start, line_end):
    box = "".join(
        f"From a@b Mon Jan  4 2027\nFrom: a@b\nSubject: {word}\n\ncafé\n\n" for word in ("one", "two")
    )
    path = write(name, start + box.replace("\n", line_end))
    assert [record.text for record in records(path)] == ["one\na@b\ncafé", "two\na@b\ncafé"]


def test_a_maildir_gives_its_delivered_messages(tmp_path, write, records):
    mailbox.Maildir(tmp_path / "mail").add(message("one"))
    write("mail/tmp/half", "From: a\n\nunfinished")
    write("mail/dovecot-uidlist", "3 V1")
    assert [(r.class_, r.text) for r in records(tmp_path / "mail", {"text": "body"})] == [(None, "one")]
    assert [record.class_ for record in records(tmp_path)] == ["mail"]


def test_what_is_not_mail_is_refused(write, faults):
    assert "not a mail" in faults(write("a.eml", "Just words"))[1]
    with pytest.raises(Misconfigured, match="not an mbox"):
        faults(write("a.mbox", "Just words"))


@pytest.mark.long
def test_the_spamassassin_corpus_reads_whole(shared_data, tmp_path, records):
    with tarfile.open(shared_data / "spam/spamassassin.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    read = records(next(tmp_path.rglob("ham")).parent)
    assert Counter(record.class_ for record in read) == {"ham": 4149, "spam": 1897}
    assert all(record.text for record in read)
