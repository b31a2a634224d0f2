"""Every figure: its target's name, its tables, and the options of its plot function."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.feature_sets import FeatureSets
from kitchensink.planning.dijet.weak_grid import WeakGrid
from kitchensink.planning.dilepton.dilepton_samples import DileptonSamples
from kitchensink.planning.dilepton.outlier_study import OutlierStudy
from kitchensink.planning.search.searched_samples import SearchedSamples
from kitchensink.templates import TEMPLATES

DIJET, DILEPTON, SEARCH = "Dijet study", "Semi-supervised study", "Search"


class Figure(NamedTuple):
    name: str
    category: str
    plot: str  # a module of kitchensink.plots, and a function's name after "plot_"
    tables: list[str]
    options: Mapping[str, object]
    caption_name: str = ""  # if the caption is not report/figure_<name>.rst

    @property
    def caption(self) -> str:
        """The name of its caption's file in report/."""
        if self.caption_name:
            return self.caption_name
        if self.name.startswith("max_sic"):
            return "figure_max_sic"
        return f"figure_{re.sub('^(closure|validation)', 'search', self.name)}"


def iter_weak_figures(grid: WeakGrid) -> Iterator[Figure]:
    sets, templates = grid.feature_sets, grid.weak_templates
    cap = {"min_background_count": grid.settings.min_background_events}
    for template in templates:
        options = {"template": template, "feature_sets": sets, "signals": grid.signals, **cap}
        yield Figure(f"max_sic_{template}", DIJET, "weak.max_sic", ["max_sic"], options)
    template_ratio = grid.settings.template_events / grid.settings.data_events
    options = {"feature_sets": sets, "iad_template_ratio": template_ratio}
    yield Figure("sigma_min", DIJET, "weak.sigma_min", ["sigma_min"], options)
    if grid.appendix_signals:
        reference_set = "combined" if "combined" in sets else sets[0]
        options = {
            "template": templates[0],
            "feature_sets": [reference_set, *grid.settings.appendix.feature_sets],
            "signals": grid.appendix_signals,
            **cap,
        }
        yield Figure("appendix_feature_sets", DIJET, "weak.max_sic", ["max_sic"], options)
    for curve in ("roc", "sic"):
        options = {"feature_sets": sets, "curve": curve}
        yield Figure(f"{curve}_curves", DIJET, "weak.curves", ["roc_curves"], options)
    yield Figure("feature_distributions", DIJET, "weak.distributions", ["feature_histograms"], {})


def get_dilepton_luminosity(samples: DileptonSamples) -> float | None:
    """The luminosity in 1/fb, or None for a table whose background has no cross-section."""
    background = [samples.settings.samples[name] for name in samples.background_names]
    is_scaled = any(sample.cross_section_pb or sample.gen_xsec for sample in background)
    return samples.settings.luminosity if is_scaled or samples.features.has_paper_layout else None


def iter_dilepton_figures(samples: DileptonSamples, study: OutlierStudy) -> Iterator[Figure]:
    settings = samples.settings
    header: dict[str, Any] = {"luminosity_fb": get_dilepton_luminosity(samples)}
    note = {"separate_signals": settings.list_separate_signals()}

    def create_figure(name: str, tables: list[str], plot: str = "", **options: Any) -> Figure:
        return Figure(name, DILEPTON, f"outliers.{plot or name}", tables, options | note)

    yield create_figure("score_distributions", ["score_histograms"], "scores")
    yield create_figure("null_distributions", ["null_distributions"], "null", **header)
    detectors = study.detectors
    autoencoder = next(
        (name for name in detectors if detectors[name]["algorithm"] == "autoencoder"), ""
    )
    if autoencoder:
        yield create_figure("r2", ["r2"], detector=autoencoder)
    if not any(sample.role == "signal" for sample in settings.samples.values()):
        return
    yield create_figure("auc", ["auc"])
    if autoencoder:
        yield create_figure("auc_against_r2", ["auc", "r2"], detector=autoencoder)
    detector = autoencoder or next(iter(detectors))
    yield create_figure("pvalue_against_strength", ["pvalues"], detector=detector, **header)
    yield create_figure(
        "pvalue_against_setting", ["pvalues"], strength=settings.test.reference, **header
    )


def list_jet_shards(study: SearchedSamples) -> list[str]:
    """List the shards with the searched events' particles. Empty if any is from a table."""
    by_sample, paths = study.shards.by_sample, study.shards.paths
    shards = {
        paths.get_shard(shard.stages[0], sample, name): shard
        for sample in [*study.data["search"], *study.signal]
        for name, shard in by_sample[sample].items()
        if shard.source.event_count
    }
    has_particles = not any(shard.job_param["is_table"] for shard in shards.values())
    return list(shards) if has_particles and study.data["search"] else []


def iter_search_figures(study: SearchedSamples) -> Iterator[Figure]:
    tables_by_plot = {
        "spectra": ["spectra", "result"],
        "pvalues": ["windows", "result"],
        "checks": ["checks", "result"],
        "excess": ["distributions", "events", "properties", "result"],
    }
    for stage in study.stages:
        for plot, names in tables_by_plot.items():
            tables = [f"{stage}_{name}" for name in names]
            module = "excess" if plot == "excess" else "search"
            yield Figure(f"{stage}_{plot}", SEARCH, f"{module}.{plot}", tables, {})
    sources = study.shards.list_sources(study.data["search"])
    layouts = [source.metadata.get("layout") or {} for source in sources]
    if sources and (study.settings.categories or any(layout.get("category") for layout in layouts)):
        tables = ["search_spectra", "search_result"]
        yield Figure("search_categories", SEARCH, "categories.categories", tables, {})
    if list_jet_shards(study):
        tables = ["search_particles", "search_result"]
        yield Figure("search_displays", SEARCH, "excess.events", tables, {})


def select_publication_settings(config: Config, figure: Figure) -> dict[str, object]:
    """Return the arguments of `add_experiment_label`. Only searched events have the luminosity."""
    settings = config.publication.to_dict()
    if "search_result" not in figure.tables:
        settings.pop("luminosity_fb", None)
    return settings


def get_template_labels() -> tuple[dict[str, str], list[str]]:
    """The labels of the registered templates, and the names of the supervised ones."""
    labels = {f"template:{name}": template.label or name for name, template in TEMPLATES.items()}
    return labels, [name for name, template in TEMPLATES.items() if template.is_supervised]


def collect_labels(
    config: Config, feature_sets: FeatureSets, category: str
) -> tuple[dict[str, str], list[str]]:
    """The arguments of plots.labels.Labels for the figures of `category`."""
    if category == DILEPTON and config.dilepton:
        labels = {name: sample.label for name, sample in config.dilepton.samples.items()}
        for name, detector in config.dilepton.detectors.items():
            labels[f"detector:{name}"] = detector.label
    else:
        labels = {name: sample.label for name, sample in config.samples.items()}
        for name, definition in feature_sets.definitions.items():
            labels[f"set:{name}"] = definition["label"]
    template_labels, supervised = get_template_labels()
    return template_labels | {name: label for name, label in labels.items() if label}, supervised
