"""The built-in and configured feature sets of a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from kitchensink.errors import ConfigError
from kitchensink.features.sets import BUILT_IN_FEATURE_SETS, resolve_feature_set
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.root import Config
from kitchensink.planning.inputs.column_catalog import SharedColumns
from kitchensink.weak.recipes import get_recipe

if TYPE_CHECKING:  # the module loads numba
    from kitchensink.weak.classifier import ClassifierSettings, FeatureSetSettings


@dataclass(frozen=True)
class FeatureSets:
    definitions: Mapping[str, Any]

    @classmethod
    def from_config(cls, config: Config) -> FeatureSets:
        configured = {name: section.to_dict() for name, section in config.feature_sets.items()}
        return cls({**BUILT_IN_FEATURE_SETS, **configured})

    def resolve_set(self, config_key: str, name: str, columns: SharedColumns) -> FeatureSetSettings:
        """Match the set `name`, which `config_key` refers to, against `columns`."""
        check_names(config_key, [name], self.definitions, "a feature set")
        columns.check_complete(self.definitions[name])
        resolved = resolve_feature_set(name, self.definitions[name], columns.available)
        return cast("FeatureSetSettings", resolved)

    def filter_resolvable(self, names: Iterable[str], columns: SharedColumns) -> list[str]:
        """The sets among `names` for which `columns` has the features."""
        resolvable, available = [], columns.available
        for name in names:
            try:
                resolve_feature_set(name, self.definitions[name], available)
            except ConfigError:
                continue
            resolvable.append(name)
        return resolvable

    def resolve_classifier(
        self, name: str | None, members: int, recipe: str, engine: str = "fast"
    ) -> ClassifierSettings:
        """A study's classifier settings, with those that the set `name` overrides."""
        overrides = self.definitions[name] if name else {}
        recipe = overrides.get("recipe", recipe)
        get_recipe(recipe, engine)
        return {"members": overrides.get("members", members), "recipe": recipe, "engine": engine}
