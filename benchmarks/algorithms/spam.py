"""`fisher` beside bogofilter."""

import random
import subprocess
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.algorithms.running import Rows, answers, learned
from benchmarks.tables import Table
from streambayes.files.intake import open_file
from streambayes.records.types import Statement
from tests.algorithms.building import settings_for
from tests.algorithms.references.bogofilter import Bogofilter, verdict
from tests.data import SHARED_DATA


def spam() -> Table:
    """Half of the SpamAssassin mail, drawn at random, is learned, and the other half is classified."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tarfile.open(SHARED_DATA / "spam" / "spamassassin.tar.gz") as archive:
            archive.extractall(folder / "mail", filter="data")
        read = sorted((row.place, row.record) for row in open_file(folder / "mail", Statement)[1])
        random.Random(0).shuffle(read)
        paths, mails = [Path(place.rpartition(":")[0]) for place, _ in read], [mail for _, mail in read]
        bogofilter = Bogofilter(folder)
        for class_ in "ham", "spam":
            bogofilter.learn(
                class_, [paths[at] for at in range(0, len(mails), 2) if mails[at].class_ == class_]
            )
        theirs = list(map(verdict, bogofilter.scores(paths[1::2])))
        lexed = list(map(as_bogofilter_reads, paths, mails, strict=False))

    def fisher(rows: Rows) -> list[str | None]:
        return answers(learned(settings_for("fisher"), rows[::2]), rows[1::2])

    truth = [mail.class_ for mail in mails[1::2]]
    ham, spams = f"of {truth.count('ham'):,} ham", f"of {truth.count('spam'):,} spam"
    yield "filter", f"false positives {ham}", f"misses {spams}", "unsure ham", "unsure spam"
    for title, verdicts in {
        "`fisher`": fisher(mails),
        "`fisher` on bogofilter's tokens": fisher(lexed),
        "bogofilter": theirs,
    }.items():
        seen = Counter(zip(truth, verdicts, strict=True))
        yield (
            title,
            *(str(seen[pair]) for pair in [("ham", "spam"), ("spam", "ham"), ("ham", None), ("spam", None)]),
        )


def as_bogofilter_reads(path: Path, mail: Statement) -> Statement:
    """The tokens go in `features`, where their case is kept."""
    lexer = subprocess.run(["bogolexer", "-C", "-p", "-I", path], capture_output=True, check=True)
    tokens = (token.decode("latin-1") for token in lexer.stdout.splitlines())
    return Statement(id=mail.id, class_=mail.class_, features=dict.fromkeys(tokens, 1.0))
