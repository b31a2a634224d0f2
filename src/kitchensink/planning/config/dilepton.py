"""The `dilepton` section."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from kitchensink._schema.fields import (
    Boolean,
    Energy,
    Name,
    NameList,
    PositiveNumber,
    Section,
    Significance,
    Text,
    bound_integer,
    bound_list,
    bound_mapping,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink._utils.parameters import MAX_PERMUTATIONS
from kitchensink.planning.config.columns import ColumnRole, Definitions, Selection, Unit
from kitchensink.planning.config.detectors import Detectors, ModelCount
from kitchensink.planning.config.samples import SampleSection

_SAME_KEY = "Like the top-level key, which is its default in a config without `samples`."
SignalStrengths = Annotated[
    list[Annotated[float, bound_number(ge=0, le=1000)]], bound_list(0, 100, is_unique=True)
]


class DileptonSampleSection(SampleSection):
    role: Literal["background", "signal", "unlabelled", "control"] = define_key(
        "`background` is trained on. `signal` is only scored. `unlabelled` is your data: it is "
        "tested against the `control` samples, or without any against the background's test split."
    )
    process: Text | None = define_key("Groups samples in tables and figures.", None)
    cross_section_pb: Annotated[float, bound_number(gt=0, le=10**12)] | None = define_key(
        "The cross-section of all events in the files, before the selection. Simulated samples "
        "take Pythia's.",
        None,
    )
    gen_xsec: Literal["per_event", "per_subsample", "auto"] | None = define_key(
        "How to read the column of that name: `per_event`, `per_subsample`, or `auto` for the one "
        "that gives `expected_pb`.",
        None,
    )
    expected_pb: Annotated[float, bound_number(gt=0, le=10**12)] | None = define_optional_key(
        "The approximate cross-section after the selection. The run stops if the weights differ "
        "from it by more than a factor of 10."
    )

    @model_validator(mode="after")
    def _check_expected_pb(self) -> Self:
        if self.gen_xsec == "auto" and not self.expected_pb:
            raise ValueError("has `gen_xsec: auto`, which needs expected_pb")
        return self


class PermutationTestSection(Section):
    permutations: Annotated[int, bound_integer(19, MAX_PERMUTATIONS)] = define_key(
        "Permutations for each p-value.", 1000
    )
    s_over_sqrt_b: SignalStrengths = define_key(
        "Signal strengths of the paper's weighted test.", [1, 2, 3, 4, 5]
    )
    reference: Significance = define_key("The signal strength of the paper's Figure 6.", 2)
    pseudo_experiments: Annotated[int, bound_integer(0, 100_000)] = define_key(
        "Unit-weight experiments for each signal and strength.", 20
    )
    pseudo_s_over_sqrt_b: SignalStrengths = define_key("Their signal strengths.", [2])


class DileptonSection(Section):
    samples: Annotated[dict[Name, DileptonSampleSection], bound_mapping()] = define_key(
        "Samples by name: [dilepton events, or any table](../docs/papers.md#any-table)."
    )
    luminosity: PositiveNumber = define_key("The integrated luminosity in 1/fb.", 150)
    min_ht: Energy = define_key("The minimum HT of an event.", 500)
    paper_cuts: Boolean = define_key(
        "Require two leptons, a b-jet and `min_ht` of dilepton events. Other tables have no such "
        "cuts.",
        True,
    )
    column_roles: Annotated[dict[str, ColumnRole], bound_mapping()] = define_key(_SAME_KEY, {})
    column_units: Annotated[dict[str, Unit], bound_mapping()] = define_key(_SAME_KEY, {})
    columns: Definitions = define_key(_SAME_KEY, {})
    selection: Selection = define_key(_SAME_KEY, [])
    features: NameList | None = define_optional_key(
        "Stored or defined columns. By default the paper's 32 for dilepton events, and all of role "
        "`feature` for another table."
    )
    models: ModelCount = define_key("Models for each setting, trained on disjoint subsamples.", 10)
    detectors: Detectors = define_key(
        "Detectors by name. By default the paper's four, with its scans.",
        {"hbos": {}, "iforest": {}, "autoencoder": {}, "deep_svdd": {}},
    )
    test: PermutationTestSection = define_key("The permutation test.", {})

    def list_separate_signals(self) -> list[str]:
        """List the signals that the workflow simulates, if it does not simulate the background."""
        if all(sample.simulate for sample in self.samples.values() if sample.role == "background"):
            return []
        return [name for name, s in self.samples.items() if s.role == "signal" and s.simulate]
