"""The plan of the review of a search."""

from collections.abc import Mapping
from dataclasses import dataclass

from kitchensink.planning.config.review import ReviewSection
from kitchensink.planning.figures import Figure
from kitchensink.planning.inputs.signal_grids import select_signals
from kitchensink.planning.run import Run
from kitchensink.planning.search.limits_study import check_signal_files
from kitchensink.planning.search.search_study import SearchStudy
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.review.constants import DATA, GENERIC_SIGNAL, SCRAMBLED, SIMULATION

CATEGORY = "Review"
MASS_TABLES, SIGNAL_TABLES = ["null", "efficiency"], ["injections", "seeds"]
FIT_TABLES = ["post_fit", "impacts"]
_DEFAULT_POSITIONS = (0.2, 0.5, 0.8)  # of the reviewed hypotheses among all


def _select_hypotheses(settings: ReviewSection, search: SearchStudy) -> dict[str, Hypothesis]:
    hypotheses, centers = search.hypotheses, list(search.hypotheses)
    chosen = [centers[int(position * len(centers))] for position in _DEFAULT_POSITIONS]
    if settings.masses:
        chosen = [
            min(centers, key=lambda center: abs(hypotheses[center].center - mass))
            for mass in settings.masses
        ]
    return {center: hypotheses[center] for center in centers if center in chosen}


def _select_signals(run: Run, settings: ReviewSection) -> list[str]:
    if settings.signals is not None:
        return list(select_signals(run.config.samples, "review.signals", settings.signals))
    by_model: dict[str, list[str]] = {}
    points = run.limits.signals if run.limits else {}
    for name in sorted(points, key=lambda name: points[name].mass or 0):
        by_model.setdefault(points[name].model, []).append(name)
    return [names[len(names) // 2] for names in by_model.values()]


@dataclass(frozen=True)
class ReviewStudy:
    """While the analysis is blind, no output depends on the masses of the searched events."""

    settings: ReviewSection
    search: SearchStudy
    hypotheses: Mapping[str, Hypothesis]  # those of the checks that train, by their wildcard
    signals: list[str]

    @classmethod
    def from_run(cls, run: Run) -> ReviewStudy | None:
        if not (search := run.search):
            return None
        settings = run.config.review or ReviewSection()
        signals = _select_signals(run, settings)
        for name in signals:
            check_signal_files("review", name, None, run.dijet, search)
        return cls(settings, search, _select_hypotheses(settings, search), signals)

    @property
    def stage(self) -> str:
        """The searched samples: those of the closure test, if there are no others."""
        return self.search.stages[0]

    @property
    def is_blind(self) -> bool:
        return self.stage == "search" and self.search.is_blind

    @property
    def source(self) -> str:
        if self.search.data["closure"]:
            return SIMULATION
        return SCRAMBLED if self.is_blind else DATA

    @property
    def signal_wildcards(self) -> list[str]:
        return self.signals or [GENERIC_SIGNAL]

    @property
    def tables(self) -> list[str]:
        """The table of each check, without the prefix `review_`."""
        fits = [] if self.is_blind else FIT_TABLES
        return [*MASS_TABLES, *SIGNAL_TABLES, "spurious_signal", *fits]

    @property
    def figures(self) -> list[Figure]:
        return [
            Figure(name, CATEGORY, f"review.{name}", [name, "review"], {})
            for name in (f"review_{table}" for table in self.tables)
        ]

    def list_part_paths(self, table: str) -> list[str]:
        """List the files of the jobs that each make a part of `table`."""
        directories = [""]
        if table in MASS_TABLES:
            directories = [f"masses/{center}/" for center in self.hypotheses]
        elif table in SIGNAL_TABLES:
            directories = [f"signals/{signal}/" for signal in self.signal_wildcards]
        root = self.search.shards.paths.directory
        return [f"{root}/review/{directory}{table}.csv" for directory in directories]

    def list_source_inputs(self) -> dict[str, list[str]]:
        """Return the inputs of `load_review_source`."""
        search, paths = self.search, self.search.shards.paths
        inputs = search.list_inputs(self.stage)
        return {
            "data": inputs["data"],
            "signal": inputs["signal"] if self.source == DATA else [],
            "simulation": search.list_inputs("closure")["data"],
            "excesses": [paths.get_table("search_excesses")] if self.source == DATA else [],
        }

    def build_source_params(self) -> dict[str, object]:
        """Return the params of `load_review_source`."""
        search = self.search
        mixture = search.get_mixture(self.stage if self.source == DATA else "closure")
        return {
            "source": self.source,
            "hypotheses": [h for group in search.hypothesis_groups.values() for h in group],
            "feature_set": search.feature_set,
            "settings": search.test_settings,
            "mixture": mixture,
        }
