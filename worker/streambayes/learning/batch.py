"""A batch of claims meets what a model already holds: which are new, repeats, corrections or too late."""

from collections.abc import Mapping, Sequence

from streambayes.errors import BadRecord
from streambayes.learning.change import Change, Tally
from streambayes.learning.operations import Claim, Forget, Learn, Merge, Relabel
from streambayes.learning.rules import Outcome, Standing, _Ledger, _masses
from streambayes.model.metadata import Horizons
from streambayes.model.samples import Body, Entry
from streambayes.model.settings import Counting


class Lesson:
    """Tokenises and packs on creation. That needs nothing from the model, so it can overlap the commit before."""

    def __init__(self, claims: Sequence[Claim], counting: Counting) -> None:
        self.claims = claims
        self.counting = counting
        self.ids = list(dict.fromkeys(claim.id for claim in claims if not isinstance(claim, Merge)))
        self.tally = Tally(counting)
        self.masses = _masses(self.tally, [claim.sample for claim in claims if isinstance(claim, Learn)])
        self.bodies = [Body.of(sample) for sample in self.tally.samples]

    def settle(
        self, stored: Mapping[str, Entry], standing: Standing
    ) -> tuple[Change, list[Outcome | BadRecord]]:
        """The change to commit, and each claim's outcome. `stored` holds the entries of `ids`, where they exist.

        Claims take effect in order, as if each were a batch of its own.
        """
        ledger, outcomes = self._enter(stored, standing)
        change = self.tally.change(stored, ledger.written, ledger.rows)
        change.aliases = None if ledger.aliases == standing.aliases else ledger.aliases
        horizons = Horizons(ledger.samples.horizon, ledger.markers.horizon)
        change.horizons = None if horizons == standing.horizons else horizons
        return change, outcomes

    def outcomes(self, stored: Mapping[str, Entry], standing: Standing) -> list[Outcome | BadRecord]:
        """Those that `settle` would give."""
        return self._enter(stored, standing)[1]

    def _enter(
        self, stored: Mapping[str, Entry], standing: Standing
    ) -> tuple[_Ledger, list[Outcome | BadRecord]]:
        ledger = _Ledger(stored, standing, self.counting)
        outcomes: list[Outcome | BadRecord] = []
        row = -1
        for claim in self.claims:
            try:
                if isinstance(claim, Learn):
                    row += 1
                    outcomes.append(ledger.learn(claim, self.bodies[row], self.masses[row], row))
                elif isinstance(claim, Relabel):
                    outcomes.append(ledger.relabel(claim))
                elif isinstance(claim, Forget):
                    outcomes.append(ledger.forget(claim))
                else:
                    outcomes.append(ledger.merge(claim))
            except BadRecord as bad:
                outcomes.append(bad.with_traceback(None))
        return ledger, outcomes
