import random

from streambayes.algorithms.weighted.sample_selection import Candidate, chosen


def crowd():
    """More than one page, so that some are dropped before the rest are seen."""
    draw = random.Random(1)
    candidates = [
        Candidate(f"c{n}", f"big{n % 3}", False, draw.randint(1, 99), n % 50) for n in range(25_000)
    ]
    candidates += [Candidate(f"rare{n}", "rare", False, 50, 0) for n in range(20)]
    candidates += [Candidate(f"relabelled{n}", "big0", True, 50, 0) for n in range(20)]
    return candidates + [Candidate(f"new{n}", "big0", False, 50, 100) for n in range(20)]


def test_rare_classes_corrections_and_the_newest_are_kept_within_the_limits():
    candidates = crowd()
    sizes = {each.id: each.size for each in candidates}
    by_count, by_size = chosen(candidates, 1_000), chosen(candidates, 1_000, 20_000)
    assert len(set(by_count)) == 1_000
    assert 19_900 < sum(map(sizes.get, by_size)) <= 20_000
    assert {id_ for id_ in sizes if not id_.startswith("c")} <= set(by_size) <= set(by_count)


def test_order_repeats_and_choosing_again_change_nothing():
    candidates = crowd()
    ids = chosen(candidates, 1_000, 40_000)
    assert (
        chosen(random.Random(2).sample(candidates, len(candidates)) + candidates[:500], 1_000, 40_000) == ids
    )
    kept = set(ids)
    assert chosen([each for each in candidates if each.id in kept], 1_000, 40_000) == ids
