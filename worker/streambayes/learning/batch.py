"""A batch of operations meets what a model already holds: which are new, repeats, corrections or too late."""

from collections.abc import Mapping, Sequence

from streambayes.errors import BadRecord
from streambayes.learning.change import BatchCounts, Change
from streambayes.learning.operations import Forget, Learn, Merge, Operation, Relabel
from streambayes.learning.rules import ModelSummary, Outcome, Rules, sample_masses
from streambayes.model.metadata import Horizons
from streambayes.model.samples import Body, Entry
from streambayes.model.settings import Counting


class PreparedBatch:
    """Tokenises and packs on creation. That needs nothing from the model, so it can overlap the commit before."""

    def __init__(self, operations: Sequence[Operation], counting: Counting) -> None:
        self.operations = operations
        self.counting = counting
        self.ids = list(dict.fromkeys(each.id for each in operations if not isinstance(each, Merge)))
        self.counts = BatchCounts(counting)
        self.masses = sample_masses(
            self.counts, [each.sample for each in operations if isinstance(each, Learn)]
        )
        self.bodies = [Body.of(sample) for sample in self.counts.samples]

    def settle(
        self, stored: Mapping[str, Entry], summary: ModelSummary
    ) -> tuple[Change, list[Outcome | BadRecord]]:
        """The change to commit, and each operation's outcome. `stored` holds the entries of `ids`, where they exist.

        Operations take effect in order, as if each were a batch of its own.
        """
        rules, outcomes = self._enter(stored, summary)
        change = self.counts.change(stored, rules.written, rules.rows)
        change.aliases = None if rules.aliases == summary.aliases else rules.aliases
        horizons = Horizons(rules.samples.horizon, rules.markers.horizon)
        change.horizons = None if horizons == summary.horizons else horizons
        return change, outcomes

    def outcomes(self, stored: Mapping[str, Entry], summary: ModelSummary) -> list[Outcome | BadRecord]:
        """Those that `settle` would give."""
        return self._enter(stored, summary)[1]

    def _enter(
        self, stored: Mapping[str, Entry], summary: ModelSummary
    ) -> tuple[Rules, list[Outcome | BadRecord]]:
        rules = Rules(stored, summary, self.counting)
        outcomes: list[Outcome | BadRecord] = []
        row = -1
        for operation in self.operations:
            try:
                if isinstance(operation, Learn):
                    row += 1
                    outcomes.append(rules.learn(operation, self.bodies[row], self.masses[row], row))
                elif isinstance(operation, Relabel):
                    outcomes.append(rules.relabel(operation))
                elif isinstance(operation, Forget):
                    outcomes.append(rules.forget(operation))
                else:
                    outcomes.append(rules.merge(operation))
            except BadRecord as bad:
                outcomes.append(bad.with_traceback(None))
        return rules, outcomes
