"""A detector's entry in `dilepton.detectors` or `comparison.detectors`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from kitchensink._schema.coercion import coerce_untyped
from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    Boolean,
    Name,
    Section,
    Text,
    bound_integer,
    bound_mapping,
    define_key,
    define_optional_key,
)

Hyperparameters = dict[str, Annotated[object, BeforeValidator(coerce_untyped)]]
Scan = Annotated[Hyperparameters, bound_mapping(max_length=1)]


class DetectorSection(Section):
    class_name: Text | None = define_optional_key(
        "`hbos`, `iforest`, `autoencoder`, `deep_svdd`, or any pyod class, such as "
        "`pyod.models.knn.KNN`. By default the detector's name. A class that takes no weights is "
        "trained on a weighted resample.",
        alias="class",
    )
    scan: Annotated[Scan | None, EMPTY_IS_ENABLED] = define_optional_key(
        "One hyperparameter, with a list or `{from: 1, to: 31, step: 2}`. By default the paper's."
    )
    options: Annotated[Hyperparameters, bound_mapping()] = define_key(
        "Fixed hyperparameters, as the [classes](../docs/api.md) name them. Deep detectors "
        "default to the paper's `max_epochs` and `patience`, and to a `batch_size` of 256.",
        {},
    )
    pca: Boolean = define_key("Rotate to principal axes first. Not for deep detectors.", True)
    space: Annotated[Hyperparameters, bound_mapping()] = define_key(
        "Deep detectors: replaces ranges of the paper's Tables 3 and 4, which Optuna searches.", {}
    )
    trials: Annotated[int, bound_integer(0, 100_000)] = define_key(
        "Deep detectors: Optuna trials for each setting.", 100
    )
    prune: Boolean = define_key("Deep detectors: stop poor trials early.", True)
    procedure: Literal["fast", "paper"] | None = define_optional_key(
        "Deep detectors: `fast` [anneals the learning rate and halves the trials]"
        "(../docs/methods.md#training-the-networks). `paper` has a constant rate and stops early. "
        "By default `fast`, or `paper` if the detector sets `patience`, which only that uses.",
    )
    label: Text | None = define_key("Its name in figures.", None)


Detectors = Annotated[dict[Name, DetectorSection], bound_mapping(min_length=1)]
ModelCount = Annotated[int, bound_integer(1, 1000)]
