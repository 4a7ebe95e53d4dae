"""Gives each place that a rule has looked at its verdict: refuted by an input, proved safe, or neither."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sfpu_lint.analysis.hazard_proofs import find_range_doubts, prove_hazard_safe
from sfpu_lint.analysis.proofs import Points
from sfpu_lint.engine.evidence import Evidence, FarFetched, Observation, Proved, Unproven
from sfpu_lint.engine.findings import Site, Verdict
from sfpu_lint.engine.triage import pick_line
from sfpu_lint.ir import Span
from sfpu_lint.spec.caveats import Doubt
from sfpu_lint.spec.subject import Subject

_MAX_PROOFS = 40  # for one rule in one kernel. An unrolled loop can hold hundreds of hazards
_MAX_SEARCHES = 6  # for one site: the configurations in which a far-fetched input is sought


class SiteJudge:
    """For the configurations of one entry point. A site that one of them leaves open needs no proof in the others."""

    def __init__(self) -> None:
        self._open: set[tuple[str, Span]] = set()
        self._searches: Counter[tuple[str, Span]] = Counter()
        self._refuted: set[str] = set()  # the rules
        self._about_whole_kernel: set[Site] = set()

    def decide(self, subject: Subject, rule: str, observations: Iterable[Observation]) -> Iterator[Site]:
        kernel, proofs_left = subject.kernel, _MAX_PROOFS
        # Other arguments or configurations, or the real counterpart of a guess, may run code that this graph lacks.
        is_general = kernel.has_every_path and not kernel.assumptions
        for observation in observations:
            span, verdict = pick_line(observation, kernel), verdict_of(observation)
            by_example = isinstance(observation, Proved) and observation.by_example
            trigger = observation.trigger if isinstance(observation, FarFetched) else ""
            by_shape = isinstance(observation, Proved) and observation.by_shape and kernel.has_every_path
            if verdict == "proved" and not (is_general or by_example or by_shape):
                verdict = "unproven"
            elif isinstance(observation, Unproven):
                doubts: Points | None = {}
                if is_general and (rule, span) not in self._open and (proofs_left := proofs_left - 1) >= 0:
                    doubts = _find_doubts(subject, rule, observation)
                    verdict = "proved" if doubts is None else "unproven"
                if verdict == "unproven" and self._searches[rule, span] < _MAX_SEARCHES:
                    self._searches[rule, span] += 1
                    trigger = _find_trigger(subject, observation, doubts or {})
                    verdict = "refuted" if trigger else verdict
            if verdict in ("unproven", "refuted"):
                self._open.add((rule, span))
            if verdict == "refuted":
                self._searches[rule, span] = _MAX_SEARCHES
                self._refuted.update([rule] if span != kernel.span or not trigger else [])
            if verdict:
                site = Site(rule, span, subject.target.arch, verdict, by_example, trigger)
                self._about_whole_kernel.update([site] if span == kernel.span else [])
                yield site

    def is_answered(self, site: Site) -> bool:
        """Whether it asks about the whole kernel, and some configuration has shown the line at which that fails."""
        has_finding = site.verdict == "refuted" and not site.trigger
        return site.rule in self._refuted and not has_finding and site in self._about_whole_kernel


def _find_doubts(subject: Subject, rule: str, site: Unproven) -> Points | None:
    """None if the site is proved safe."""
    if site.direction:
        return find_range_doubts(subject, site.direction)
    return None if site.hazard and prove_hazard_safe(subject, site.hazard, rule) else {}


def _find_trigger(subject: Subject, site: Unproven, suspects: Points) -> str:
    if site.direction:
        return subject.find_far_range_fault(site.direction, suspects)
    return subject.find_far_violation(site.hazard) if site.hazard else ""


def verdict_of(observation: Observation) -> Verdict | None:
    """None for evidence that is not about a value, and so has no site."""
    if isinstance(observation, FarFetched):
        return "refuted"
    if not isinstance(observation, Evidence):
        return "proved" if isinstance(observation, Proved) else "unproven"
    if isinstance(observation.at, Span):
        return None
    return "unproven" if any(caveat.doubt is Doubt.FRAGILE for caveat in observation.caveats) else "refuted"
