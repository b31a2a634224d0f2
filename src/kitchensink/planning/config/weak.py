"""The `weak` section. Template names come from the registry, so plugins can add some."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, TypeAdapter, model_validator

from kitchensink._schema.fields import (
    MAX_EVENTS,
    AdaptiveOrInjections,
    Boolean,
    Count,
    MassRange,
    MemberCount,
    NameList,
    PositiveNumber,
    PossiblyEmptyNameList,
    Section,
    Significance,
    Text,
    bound_integer,
    bound_list,
    bound_mapping,
    define_key,
    define_optional_key,
)
from kitchensink.templates import TEMPLATES


def _check_template_name(name: str) -> str:
    if name not in TEMPLATES:
        raise ValueError(f"{name!r} is not one of {', '.join(TEMPLATES)}")
    return name


TemplateName = Annotated[Text, AfterValidator(_check_template_name)]
RepeatCount = Annotated[int, bound_integer(1, 10_000)]
TrainingEventCount = Annotated[int, bound_integer(50, MAX_EVENTS)]
_SUPERVISED_ENTRY = TypeAdapter(dict[str, Boolean])
_WEAK_ENTRY = TypeAdapter(dict[str, AdaptiveOrInjections])


class GridSection(Section):
    """For each template its injections, or for a supervised one whether it is trained."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, AdaptiveOrInjections | Boolean]

    repeats: RepeatCount | None = define_optional_key("Replaces `weak.repeats`.")

    @classmethod
    def list_keys(cls) -> list[str]:
        return [*TEMPLATES, *super().list_keys()]

    @model_validator(mode="before")
    @classmethod
    def _check_template_entries(cls, value: object) -> object:
        for name, entry in value.items() if isinstance(value, dict) else ():
            if name in TEMPLATES:
                adapter = _SUPERVISED_ENTRY if TEMPLATES[name].is_supervised else _WEAK_ENTRY
                adapter.validate_python({name: entry})
        return value

    @property
    def templates(self) -> dict[str, list[int] | Literal["adaptive"] | bool]:
        return self.__pydantic_extra__


class AppendixSection(Section):
    feature_sets: PossiblyEmptyNameList = define_key(
        "Further feature sets, trained with the first template only (the paper's Figure 4).", []
    )
    signals: NameList | None = define_optional_key(
        "The signals that they are trained on. By default `weak.signals`."
    )


class WeakSection(Section):
    signal_region: MassRange = define_key("The signal region in mJJ.", [3300, 3700])
    sideband_width: PositiveNumber = define_key("The width of each sideband.", 200)
    data_events: TrainingEventCount = define_key(
        "Signal and background events in the signal region.", 120_000
    )
    template_events: TrainingEventCount = define_key(
        "Independent background events. Only `comparison` and templates that use simulation "
        "(`iad`, `supervised`) need them.",
        272_858,
    )
    test_background_events: Count = define_key(
        "Background events for testing only. If too few remain, it may be up to 5% smaller, as "
        "`event_counts.csv` then shows.",
        340_000,
    )
    test_signal_events: Count = define_key("Events of each signal for testing only.", 20_000)
    signals: NameList | None = define_optional_key(
        "The samples to inject. By default all signals, and of a model with several masses "
        "the one nearest to the signal region's centre."
    )
    templates: Annotated[list[TemplateName], bound_list(1, is_unique=True)] = define_key(
        "Background templates: `iad`, `cwola`, `interpolated`, `transported`, `supervised` for the "
        "upper limit of performance, or one that a file in `plugins` registers.",
        ["iad", "cwola"],
    )
    feature_sets: NameList | None = define_optional_key(
        "The sets that regret compares. By default yours, and those of the paper's five for which "
        "the samples have the features."
    )
    appendix: AppendixSection = define_key("Further feature sets for some signals.", {})
    injections: AdaptiveOrInjections = define_key(
        "Mean numbers of signal events, before the mass cut. "
        "[`adaptive`](../docs/methods.md#adaptive-injections) finds those around `targets`.",
        [0, 50, 100, 150, 200, 250, 300, 400, 500, 600, 750, 1000],
    )
    grids: Annotated[
        dict[str, Annotated[dict[str, GridSection], bound_mapping()]], bound_mapping()
    ] = define_key("Injections and `repeats` by signal, feature set and template.", {})
    repeats: RepeatCount = define_key("Ensembles for each point of the grid.", 10)
    redraw_background: Boolean = define_key(
        "Whether each repeat draws its own data, template and test background. If not, all repeats "
        "share one draw, as in the paper.",
        True,
    )
    members: MemberCount = define_key("Members of each ensemble.", 50)
    recipe: Text = define_key(
        "`paper` or [`sensitive`](../docs/methods.md#the-sensitive-recipe).", "paper"
    )
    engine: Literal["fast", "sklearn"] = define_key(
        "`sklearn` is the slow reference implementation of the paper's recipe.", "fast"
    )
    targets: Annotated[list[Significance], bound_list(1, 100, is_unique=True)] = define_key(
        "The significances for which \N{GREEK SMALL LETTER SIGMA}_min is computed.", [3, 5]
    )
    min_background_events: Annotated[int, bound_integer(0, 999)] = define_key(
        "A cut counts only if it keeps more test background events than this (effective events, "
        "if they are weighted).",
        25,
    )
