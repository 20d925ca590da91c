"""Is a network worth it over PCA, and at what K?"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pca2vae.selection.goals import BASELINE, Compress, Goal
from pca2vae.selection.losses import Evidence, Key

LINEAR = ("pca", "ppca", "pca_augmented")
MIN_GAIN = 0.05  # of the rival's loss: a smaller gain does not matter,
MIN_SHARE = 0.005  # nor one under this share of the baseline's: half of nearly nothing is nothing
AS_GOOD = 0.02  # of the lowest loss
FEWER = 2  # a network that needs this many times fewer numbers than PCA is worth it for that alone

NOTHING: Key = (BASELINE, 0)


@dataclass(frozen=True)
class Contest:
    """How much of its rival's loss a contender saves, with a 95% interval. All are shares."""

    contender: Key
    rival: Key
    gain: float
    low: float
    high: float
    matters: float

    @property
    def won(self) -> bool:
        return self.low > 0 and self.gain >= self.matters

    @property
    def lost(self) -> bool:
        return self.high < self.matters

    @property
    def more_rows(self) -> float:
        """By what factor the rows must grow to settle it, if the gain stays as it is."""
        if self.gain >= self.matters:
            return ((self.gain - self.low) / self.gain) ** 2
        return ((self.high - self.gain) / max(self.matters - self.gain, 0.01)) ** 2


@dataclass(frozen=True)
class Verdict:
    verdict: str  # network, pca, undecided or none
    chosen: Key  # the reduction to use, if one is used
    winner: Key  # the same, unless something that is no reduction did better
    contest: Contest | None  # the one that decided
    best: Key  # the chosen model at its best K, of any that was tried
    compact: bool = False  # the network won by needing far fewer numbers


@dataclass(frozen=True)
class Judge:
    evidence: Evidence
    goal: Goal
    ks: Sequence[int] | None = None  # those to recommend from. None is any
    foreign: Collection[str] = ()  # models that are neither PCA nor networks

    @property
    def linear(self) -> list[Key]:
        return [key for key in self.evidence.losses if key[0] in LINEAR]

    @property
    def networks(self) -> list[Key]:
        return [
            key for key in self.evidence.losses if key[1] and key[0] not in (*LINEAR, *self.foreign)
        ]

    def contest(self, keys: Sequence[Key], rival: Key, factor: float = 1.0) -> Contest:
        """The best of ``keys`` against ``rival``, whose loss is first multiplied by ``factor``."""
        loss = max(factor * self.evidence.error(rival), 1e-12)
        matters = max(MIN_GAIN, MIN_SHARE * self.evidence.error(NOTHING) / loss)
        contests = []
        for key in sorted(keys, key=self.evidence.error):
            saved = self.evidence.estimate(rival, key, factor)
            # Being picked from several makes a gain look larger, so only the low end is widened.
            low, high = saved.mean - saved.margin(len(keys)), saved.mean + saved.margin()
            contests.append(
                Contest(key, rival, saved.mean / loss, low / loss, min(1, high / loss), matters)
            )
        # A steady model that is surely better counts for more than an erratic one that may be.
        return next((contest for contest in contests if contest.won), contests[0])

    def as_good(self, key: Key, best: Key) -> bool:
        lowest, baseline = self.evidence.error(best), self.evidence.error(NOTHING)
        more = self.evidence.estimate(key, best)
        slack = max(AS_GOOD * min(lowest, baseline - lowest), self.goal.least * baseline)
        # Within the noise is as good too, but noise is no excuse for a loss that matters. A count
        # of mistakes is coarse, so there it is weighed against all that there is to gain.
        matters = MIN_GAIN * (lowest if self.goal.squared else baseline)
        return more.mean <= max(slack, min(more.standard_error, matters))

    def smallest(self, keys: Sequence[Key]) -> Key:
        """The smallest K that is as good as the best."""
        best = self.evidence.best(keys)
        good = [key for key in keys if self.as_good(key, best)]
        return min(good, key=lambda key: (key[1], self.evidence.error(key)))

    def network_of(self, verdict: Verdict) -> Key:
        """The network to speak of: the recommended one, or the one that came nearest."""
        candidates = [verdict.chosen, verdict.contest.contender if verdict.contest else NOTHING]
        return next(
            (key for key in candidates if key in self.networks), self.evidence.best(self.networks)
        )

    def matching(self, network: Key) -> Key | None:
        """The linear model with the fewest components that does as well as ``network``."""
        loss = self.evidence.error(network)
        enough = [key for key in self.linear if self.evidence.error(key) <= loss]
        return min(enough, key=lambda key: key[1], default=None)

    def decide(self) -> Verdict:
        verdict = self._at_each_k() if isinstance(self.goal, Compress) else self._at_any_k()
        others = self._asked([key for key in self.evidence.losses if key[0] in self.foreign])
        if others and (contest := self.contest(others, verdict.best)).won:
            chosen = self.smallest([key for key in others if key[0] == contest.contender[0]])
            verdict = Verdict("undecided", chosen, chosen, contest, contest.contender)
        rivals = [key for key in self.evidence.losses if not key[1] and key != NOTHING]
        rival = self.evidence.best(rivals) if rivals else verdict.best
        if not self.as_good(verdict.best, rival) and self.contest([rival], NOTHING).won:
            contest = self.contest([rival], verdict.chosen)
            return replace(verdict, verdict="none", winner=rival, contest=contest)
        if (floor := self._against_nothing(verdict)).low <= 0 or floor.gain < floor.matters / 2:
            linear = self.smallest(self._asked(self.linear))
            if floor.high < floor.matters:
                return Verdict("none", linear, NOTHING, floor, linear)
            return Verdict("undecided", linear, linear, floor, linear)
        return verdict

    def _against_nothing(self, verdict: Verdict) -> Contest:
        if not isinstance(self.goal, Compress):
            return self.contest(
                [self.evidence.best([*self.linear, *self.networks, verdict.best])], NOTHING
            )
        # Any K directions rebuild their share of the variance. Pixels that PCA can do no more
        # with are noise, whatever a network folds into its code.
        schema, key = self.goal.whole.schema, verdict.chosen
        if schema.image_shape or schema.channels:
            key = self.evidence.best(own for own in self.linear if own[1] == key[1])
        left = 1 - key[1] / self.goal.whole.train.X.shape[1]
        return self.contest([key], NOTHING, left if left > 0.1 else 1.0)

    def _at_any_k(self) -> Verdict:
        """At too small a K a network wins even on linear data, so PCA gets whatever K suits it."""
        best, linear = self.evidence.best(self.linear), self.smallest(self._asked(self.linear))
        if not self.networks:
            return Verdict("undecided", linear, linear, None, best)
        contest = self.contest(self.networks, best)
        if contest.won:
            own = [key for key in self.networks if key[0] == contest.contender[0]]
            ahead = [key for key in own if self.contest([key], best).gain >= contest.matters]
            chosen = self.smallest(self._asked(ahead))
            return Verdict("network", chosen, chosen, contest, self.evidence.best(own))
        needed = self.smallest(self.linear)
        short = [key for key in self.networks if FEWER * key[1] <= needed[1] and self.goal.squared]
        if short := [key for key in short if self.as_good(key, needed)]:
            chosen = self.smallest(short)
            rival = min((key for key in self.linear if key[1] >= chosen[1]), key=lambda key: key[1])
            if (compact := self.contest([chosen], rival)).won:
                return Verdict("network", chosen, chosen, compact, chosen, compact=True)
        if self.ks and (nearby := self.contest(self._asked(self.networks), linear)).won:
            linear = self.matching(nearby.contender) or needed  # it is enough, but not at that K
        return Verdict("pca" if contest.lost else "undecided", linear, linear, contest, best)

    def _at_each_k(self) -> Verdict:
        """Reconstruction improves with K for ever. A network must beat PCA with one number more."""
        contests: dict[Key, Contest | None] = {}
        for k in self.ks or []:
            linear = self.evidence.best(key for key in self.linear if key[1] == k)
            rival = self.evidence.best(key for key in self.linear if key[1] in (k, k + 1))
            networks = [key for key in self.networks if key[1] == k]
            contest = self.contest(networks, rival) if networks else None
            contests[contest.contender if contest and contest.won else linear] = contest
        chosen = self.smallest(list(contests))
        contest = contests[chosen]
        word = (
            "undecided"
            if not contest
            else "network"
            if contest.won
            else "pca"
            if contest.lost
            else "undecided"
        )
        return Verdict(word, chosen, chosen, contest, self.evidence.best(contests))

    def _asked(self, keys: Sequence[Key]) -> list[Key]:
        return [key for key in keys if key[1] in (self.ks or ())] or list(keys)


def rungs(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on, up to ``most``."""
    steps = range(2 * most.bit_length() + 1)
    return sorted({min(most, round(math.sqrt(2) ** step)) for step in steps})
