"""Two languages of real news, as a content system would publish them."""

import html
import random
from collections import Counter

from tests.data import load
from tests.roles.external.newsroom import deletion, edit, settings
from tests.services.topics import create_topic, end_offsets, send

STYLE = "margin:0;font-family:Georgia,serif;font-size:14px;line-height:1.5;color:rgb(34,34,34)"
SHARED_SECTIONS = {
    "财经": "business",
    "体育": "sport",
    "科技": "tech",
    "时政": "politics",
    "娱乐": "entertainment",
}
PARTITIONS = 4


def as_html(text, styled):
    opening = f'<p style="{STYLE}"><span style="{STYLE}">' if styled else "<p><span>"
    parts = text.replace(". ", ".\n").replace("。", "。\n").splitlines()
    return "".join(f"{opening}{html.escape(part)}&nbsp;</span></p>" for part in parts)


def news(folder, split):
    """(language, section, text). The site has one section for a subject, in whichever language."""
    chinese = [
        ("zh", SHARED_SECTIONS.get(r["class"], r["class"]), r["text"])
        for r in load(folder, "zh/cnews", split)
    ]
    return chinese + [("en", row["class"], row["text"]) for row in load(folder, "en/bbc", split)]


def history(stories, chance):
    """Every event about these stories in a random order, and the section of each that stands in the end."""
    events, summary, sections = [], {}, sorted({section for _, section, _ in stories})
    for id_, (_, section, text) in enumerate(stories):
        body = as_html(text, styled=chance.random() < (0.9 if section == "business" else 0.05))
        events.append(edit(id_, section, body, minute=10))
        if chance.random() < 0.3:
            events.append(edit(id_, "drafts", "lorem ipsum", minute=1, status="draft"))
        if chance.random() < 0.3:  # filed wrongly at first
            events.append(edit(id_, chance.choice(sections), as_html(text[:200], False), minute=5))
        if chance.random() < 0.2:  # saved again
            events.append(edit(id_, section, body, minute=20))
        if chance.random() < 0.05:
            events.append(deletion(id_))
        else:
            summary[id_] = section
    chance.shuffle(events)
    return events, summary


def test_mapping_and_filter_alone_learn_both_languages(live_on_apache, shared_data, tmp_path):
    live, chance = live_on_apache, random.Random(7)
    cms, wire = f"cms-{live.model}", f"wire-{live.model}"
    stories = [
        s for s in news(shared_data, "train") if s[0] == "zh" or s[1] == "business" or chance.random() < 0.3
    ]
    events, summary = history(stories, chance)
    for topic in cms, wire:
        create_topic(live.kafka, topic, PARTITIONS)
    for partition in range(PARTITIONS):
        send(live.kafka, cms, events[partition::PARTITIONS], partition=partition)

    worker = live.start("both", "--config", settings(tmp_path, cms, wire)).wait_ready()
    live.wait_learned(cms, timeout=180)
    assert live.counters()[0] == {
        section: 1000 * count for section, count in Counter(summary.values()).items()
    }
    assert live.run("verify").returncode == 0
    drafts = sum(event["op"] == "u" and event["after"]["status"] == "draft" for event in events)
    assert worker.metric("streambayes_samples_total", outcome="filtered") == drafts
    assert worker.metric("streambayes_samples_total", outcome="stale") > 0

    live.ask({"text": "goal"})
    asked, tests = sum(end_offsets(live.kafka, live.topic("articles"))), news(shared_data, "test")
    send(live.kafka, wire, [edit(id_, None, as_html(text, True)) for id_, (*_, text) in enumerate(tests)])
    answers = {str(result["id"]): result["class"] for result in live.results(asked + len(tests))}
    for language in "zh", "en":
        right = [answers[str(id_)] == story[1] for id_, story in enumerate(tests) if story[0] == language]
        print(f"{language}: {sum(right)} of {len(right)} right, after {len(events)} events")
        assert sum(right) / len(right) >= 0.94, language

    assert worker.stop() == 0
    assert sum(end_offsets(live.kafka, cms)) == len(events)
    assert sum(end_offsets(live.kafka, wire)) == len(tests)
    assert sum(end_offsets(live.kafka, live.topic("rejects"))) == 0
