"""Every figure of the workflow, as a function of its tables that returns a matplotlib Figure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "categories": ["plot_categories"],
        "channels": ["plot_channel_map"],
        "excess": ["plot_events", "plot_excess"],
        "header": ["add_experiment_label"],
        "labels": ["Labels"],
        "limits": ["plot_limit_injections", "plot_limits", "plot_model_independent"],
        "outliers": [
            "plot_auc",
            "plot_auc_against_r2",
            "plot_null",
            "plot_pvalue_against_setting",
            "plot_pvalue_against_strength",
            "plot_r2",
            "plot_scores",
        ],
        "reach": ["plot_reach", "plot_reach_injections"],
        "review": [
            "plot_review_efficiency",
            "plot_review_impacts",
            "plot_review_injections",
            "plot_review_null",
            "plot_review_post_fit",
            "plot_review_seeds",
            "plot_review_spurious_signal",
        ],
        "search": ["plot_checks", "plot_pvalues", "plot_spectra"],
        "weak": ["plot_curves", "plot_distributions", "plot_max_sic", "plot_sigma_min"],
    },
)
