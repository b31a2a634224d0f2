"""The named targets of a run, and the files of each."""

from collections.abc import Iterable

from kitchensink.planning import figures
from kitchensink.planning.run import Run
from kitchensink.planning.search.channel_study import CHANNEL_TABLES
from kitchensink.planning.search.review_study import ReviewStudy

WEAK_TABLES = ["signals", "event_counts", "runs", "max_sic", "sigma_min", "regret", "training_cost"]
SEARCH_TABLES = [
    "result",
    "excesses",
    "windows",
    "spectra",
    "features",
    "distributions",
    "events",
    "properties",
    "checks",
    "columns",
]
DILEPTON_TABLES = ["dilepton_samples", "auc", "r2", "pvalues", "power", "trials"]


def list_cut_flow_samples(run: Run) -> list[str]:
    """The dijet samples that a study reads, except those of an optional closure test."""
    names = list(run.mass_ranges.by_sample)
    if not run.searched or not run.searched.data["search"]:
        return names
    weak_samples = [*run.weak.all_background, *run.weak.all_signals] if run.weak else []
    required = {*weak_samples, *run.searched.data["search"], *run.searched.signal}
    required.update(run.searched.settings.scored_signals, run.searched.data.get("validation", []))
    for study in (run.limits, run.reach):
        for requirement in study.mass_requirements if study else []:
            required.update(requirement.samples)
    return [name for name in names if name in required]


def list_figures(run: Run) -> list[figures.Figure]:
    review = ReviewStudy.from_run(run)
    return [*run.figures, *(review.figures if review else [])]


def list_hepdata_tables(run: Run) -> list[str]:
    """Return the tables of the submission, which has none of the search's while it is blind."""
    assert run.searched is not None
    stage, names = run.searched.stages[0], ["cut_flow"]
    if not (stage == "search" and run.searched.is_blind):
        names += [f"{stage}_{name}" for name in ("result", "windows", "spectra")]
    if run.limits:
        names += ["model_independent_limits", *(["limits"] if run.limits.signals else [])]
    return names


def build_study_targets(run: Run) -> dict[str, list[str]]:
    """The files of the target of each study that the config enables, and of `features`."""
    paths, samples = run.paths, list_cut_flow_samples(run)

    def list_outputs(category: str, tables: Iterable[str], prefix: str = "") -> list[str]:
        names = [figure.name for figure in run.figures if figure.category == category]
        figure_paths = [paths.get_figure(name) for name in names if name.startswith(prefix)]
        return [*map(paths.get_table, tables), *figure_paths]

    targets = {}
    has_tables = run.dijet.columns.build_table_reports(samples)
    column_table = [paths.get_table("columns")] if has_tables else []
    if run.config.samples:
        shards = run.dijet.shards.list_feature_paths(samples)
        targets["features"] = [*shards, paths.get_table("cut_flow"), *column_table]
    if run.weak:
        latex_tables = [paths.get_table(name, "tex") for name in ("signals", "regret")]
        targets["weak"] = list_outputs(figures.DIJET, WEAK_TABLES) + latex_tables + column_table
    if run.dilepton:
        targets["dilepton"] = list_outputs(figures.DILEPTON, DILEPTON_TABLES)
    if run.config.comparison:
        targets["comparison"] = [paths.get_table("families")]
    for stage in run.searched.stages if run.searched else []:
        names = [*SEARCH_TABLES, *(CHANNEL_TABLES if run.channels else [])]
        targets[stage] = list_outputs(figures.SEARCH, [f"{stage}_{name}" for name in names], stage)
    if "search" in targets and run.limits and run.limits.settings.luminosity_fb:
        targets["search"].append(paths.get_table("search_cross_sections"))
    if review := ReviewStudy.from_run(run):
        targets["review"] = [f"{paths.directory}/review.html", paths.get_table("review")]
        targets["review"] += [paths.get_figure(figure.name) for figure in review.figures]
        targets["hepdata"] = [f"{paths.directory}/limits/hepdata.zip"]
    if run.searched and run.searched.settings.blind and run.searched.data["search"]:
        targets["blind"] = [paths.get_table("blind_checks")]
        targets["blind"] += [*targets.get("closure", []), *targets.get("validation", [])]
    if run.searched and run.searched.settings.scored_signals:
        targets["efficiencies"] = [paths.get_table(f"{run.searched.stages[0]}_efficiencies")]
    for study in (run.limits, run.reach, run.channels):
        targets.update(study.targets if study else {})
    return targets


def list_results(run: Run) -> list[str]:
    """The files of the report. A search that was never blind omits its closure test."""
    targets = build_study_targets(run)
    for name, section in (("review", run.config.review), ("hepdata", run.config.limits)):
        if not section:
            targets.pop(name, None)
    if run.searched and "search" in targets:
        if run.searched.is_blind:
            del targets["search"]
            for name in ("efficiencies", *(["limits"] if run.channels else [])):
                targets.pop(name, None)
        elif run.searched.settings.blind:
            del targets["blind"]  # the search's own checks supersede the blind ones
        else:
            targets.pop("closure", None)
    return list(dict.fromkeys(path for paths in targets.values() for path in paths))


def list_slim_files(run: Run) -> list[str]:
    names = [f"dijet/{name}.root" for name, sample in run.config.samples.items() if sample.slim]
    if run.dilepton:
        names += [f"dilepton/{name}.parquet" for name in run.dilepton.slim_tables]
    return [f"{run.paths.directory}/slim/{name}" for name in names]


def list_public_files(run: Run) -> list[str]:
    """The public files that the samples read, after unpacking."""
    names = [
        name
        for sample in run.config.samples.values()
        if sample.public
        for name in (sample.public, sample.labels)
    ]
    if run.dilepton:
        names += [sample.public for sample in run.dilepton.settings.samples.values()]
    public = run.locator.public
    return [public.locate_events(name)[0] for name in names if name and name in public.registry]
