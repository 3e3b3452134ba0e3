"""Every Redis key of a model. The braces keep them in one Redis Cluster slot."""


class Keys:
    def __init__(self, model: str) -> None:
        self._prefix = f"streambayes:{{{model}}}:"
        self.pattern = self._prefix + "*"
        self.state = self._prefix + "state"
        """Hash: format, settings, cursors and the feed's head. See `State`."""
        self.classes = self._prefix + "classes"
        """Hash: class → the weight of its samples, in thousandths."""
        self.spellings = self._prefix + "spellings"
        """Hash: spelling of a class → the number of its samples."""
        self.samples = self._prefix + "samples"
        """Hash: id → a packed `Entry`."""
        self.times = self._prefix + "times"
        """Sorted set: the ids of samples, by time."""
        self.markers = self._prefix + "markers"
        """Sorted set: the forgotten ids, by time."""
        self.feed = self._prefix + "feed"
        """Stream: the new totals of each commit."""
        self.refinement = self._prefix + "refinement"
        """Hash: the refinement's id → itself, packed."""
        self.replayed = self._prefix + "replayed"
        """Set: the origins of rejected articles that `replay` has sent back."""
        self.leases = list(map(self.lease, ("pause", "transfer", "fit")))

    def counts(self, class_: str) -> str:
        """Hash: feature → its counter in this class, in thousandths."""
        return f"{self._prefix}counts:{class_}"

    def lease(self, name: str) -> str:
        """String with a short life: who holds the lease."""
        return f"{self._prefix}lease:{name}"
