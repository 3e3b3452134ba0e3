"""A content system's change-capture topic, and the settings that read it."""

from datetime import UTC, datetime, timedelta

SETTINGS = """
samples_from = "{samples}"
articles_from = "{articles}"
where = "after.status == 'published'"

[map]
id = "after.id || before.id"
class = "after.sections[].slug"
text = "[after.title, after.body]"
tags = "after.tags[].name"
time = "after.updated"
forget = "op == 'd'"
"""


def edit(id_, section, body, *, title=None, minute=0, status="published"):
    updated = datetime(2024, 11, 3, tzinfo=UTC) + timedelta(minutes=minute)
    row = {
        "id": id_,
        "status": status,
        "updated": f"{updated:%FT%TZ}",
        "weight": 0,
        "title": title,
        "body": body,
    }
    row |= {"sections": [{"slug": section}] if section else [], "tags": [], "filed_by": "editor"}
    return {"op": "u", "source": {"connector": "mysql"}, "after": row}


def deletion(id_):
    return {"op": "d", "source": {"connector": "mysql"}, "before": {"id": id_}, "after": None}


def settings(folder, samples, articles):
    (path := folder / "streambayes.toml").write_text(SETTINGS.format(samples=samples, articles=articles))
    return path
