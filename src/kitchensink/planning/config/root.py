"""The top level of the config."""

from dataclasses import asdict
from typing import Annotated

from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    Name,
    PossiblyEmptyNameList,
    Section,
    Seed,
    bound_integer,
    bound_mapping,
    define_key,
    define_optional_key,
)
from kitchensink.features.networks.settings import Identifier, NetworkSection
from kitchensink.features.object_settings import ObjectSettings, ObjectsSection
from kitchensink.features.table_settings import TableSettings
from kitchensink.planning.config.columns import ColumnRole, Definitions, Selection, Unit
from kitchensink.planning.config.comparison import ComparisonSection
from kitchensink.planning.config.dilepton import DileptonSection
from kitchensink.planning.config.features import FeatureSetSection, FeaturesSection, JetsSection
from kitchensink.planning.config.limits import LimitsSection
from kitchensink.planning.config.publication import PublicationSection
from kitchensink.planning.config.reach import ReachSection
from kitchensink.planning.config.review import ReviewSection
from kitchensink.planning.config.samples import DijetSampleSection
from kitchensink.planning.config.search import SearchSection
from kitchensink.planning.config.storage import CacheSection, DownloadsSection, SimulationSection
from kitchensink.planning.config.weak import WeakSection
from kitchensink.search.channels.catalog import Channels


class PluginConfig(Section):
    """The part of the config that is validated first, since plugins extend the valid values."""

    plugins: PossiblyEmptyNameList = define_key(
        "Paths of Python files that register [readers, templates or features](#plugins).", []
    )


class Config(PluginConfig):
    name: Name = define_key(
        "Outputs go to `results/<name>`. Up to 80 letters, digits, dots, dashes and underscores."
    )
    seed: Seed = define_key("The seed of all random draws except the simulation's.", 0)
    column_roles: Annotated[dict[str, ColumnRole], bound_mapping()] = define_key(
        "The [role](../docs/inputs.md#column-roles) of columns of dijet tables, where the inferred "
        "one is wrong: `{M: mass, w: feature, pt1: ignored}`.",
        {},
    )
    column_units: Annotated[dict[str, Unit], bound_mapping()] = define_key(
        "The [unit](../docs/inputs.md#units) of columns of dijet tables that are not in GeV, by "
        'name or pattern: `{"*_pt": MeV}`.',
        {},
    )
    columns: Definitions = define_key(
        "Further columns of dijet samples, each defined by an "
        '[expression](../docs/inputs.md#expressions): `{M: "mass(mu1, mu2)"}`.',
        {},
    )
    selection: Selection = define_key(
        "[Expressions](../docs/inputs.md#selection) that the events of all dijet samples must "
        'satisfy: `["abs(deta) < 1.3"]`.',
        [],
    )
    gpus: Annotated[int, bound_integer(0, 64)] = define_key(
        "GPUs that each tuning job requests from a cluster.", 0
    )
    samples: Annotated[dict[Name, DijetSampleSection], bound_mapping()] = define_key(
        "Dijet samples by name.", {}
    )
    jets: JetsSection = define_key("Jet clustering and the trigger.", {})
    features: FeaturesSection = define_key("The computation of jet features.", {})
    feature_sets: Annotated[dict[Name, FeatureSetSection], bound_mapping()] = define_key(
        "Your feature sets by name.", {}
    )
    networks: Annotated[dict[Identifier, NetworkSection], bound_mapping()] | None = (
        define_optional_key("[Your own networks](../docs/networks.md) by name, as jet taggers.")
    )
    channels: Channels | None = define_optional_key(
        "`auto`, or the [channels](../docs/channels.md) to search by name, in place of one mass."
    )
    objects: Annotated[ObjectsSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "How the [objects](../docs/channels.md#objects) of `channels` are found and selected."
    )
    weak: Annotated[WeakSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the weakly supervised dijet study."
    )
    search: Annotated[SearchSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the search."
    )
    limits: Annotated[LimitsSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the search's upper limits."
    )
    reach: Annotated[ReachSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the search's expected reach."
    )
    review: Annotated[ReviewSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Adds the [review](../docs/review.md) to the report. The target `review` works without it."
    )
    publication: Annotated[PublicationSection, EMPTY_IS_ENABLED] = define_key(
        "The experiment's label on figures.", {}
    )
    dilepton: Annotated[DileptonSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the semi-supervised study."
    )
    comparison: Annotated[ComparisonSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Enables the comparison of both families of methods on dijets."
    )
    simulation: SimulationSection = define_key("Where simulated events are stored.", {})
    downloads: DownloadsSection = define_key("Where public files are fetched and stored.", {})
    cache: CacheSection = define_key("Where jets and features are shared between runs.", {})

    @property
    def table_settings(self) -> TableSettings:
        roles = {**self.column_roles, **(self.search.category_roles if self.search else {})}
        return TableSettings(roles, self.column_units, self.columns, self.selection)

    @property
    def sample_settings(self) -> TableSettings:
        """How the files of `samples` are read: with `channels`, as tables of their objects."""
        if not self.channels:
            return self.table_settings
        return ObjectSettings.from_channels(
            [] if isinstance(self.channels, str) else list(self.channels.values()),
            **asdict(self.table_settings),
            objects=self.objects.to_dict() if self.objects else {},
            radius=self.jets.radius,
            efp=[self.features.efp_degree, self.features.efp_beta],
        )
