"""The inputs and the parameters of the report's summary page."""

from kitchensink.planning.figures import get_dilepton_luminosity
from kitchensink.planning.run import Run
from kitchensink.planning.targets import list_results

_TABLES = [
    *("cut_flow", "blind_checks", "search_result", "search_windows", "closure_result"),
    *("closure_windows", "validation_result", "limits", "reach", "regret", "pvalues"),
    *("search_excesses", "closure_excesses", "validation_excesses"),
    *("search_known_particles", "closure_known_particles"),
    *("search_properties", "closure_properties", "search_cross_sections", "review"),
]
_FIGURES = ["search_channel_map", "closure_channel_map"]
_FIGURES += ["search_pvalues", "closure_pvalues", "upper_limits", "reach_curves"]


def list_summary_inputs(run: Run) -> dict[str, list[str]]:
    """Only files of `list_results`, which has none of the search's while the analysis is blind."""
    paths, results = run.paths, set(list_results(run))
    figure_names = [name for name in _FIGURES if paths.get_figure(name) in results]
    return {
        "tables": [path for path in map(paths.get_table, _TABLES) if path in results],
        "figures": [paths.get_figure(name, "png") for name in figure_names],
    }


def get_summary_fields(run: Run) -> dict[str, object]:
    """The fields of SummaryInputs that come from the config."""
    config, search, searched = run.config, run.search, run.searched
    return {
        "name": config.name,
        "is_blind": bool(searched and searched.data["search"] and searched.is_blind),
        "roles": {name: sample.role for name, sample in config.samples.items()},
        "selection": list(config.selection),
        "centers": [item.center for item in search.hypotheses.values()] if search else [],
        "mass_unit": searched.settings.mass_unit if searched else "",
        "feature_count": len(search.feature_set["columns"]) if search else 0,
        "dilepton_luminosity_fb": get_dilepton_luminosity(run.dilepton) if run.dilepton else None,
    }
