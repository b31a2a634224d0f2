"""The `comparison` section."""

from kitchensink._schema.fields import NameList, Section, define_key
from kitchensink.planning.config.detectors import Detectors, ModelCount


class ComparisonSection(Section):
    feature_sets: NameList = define_key("Dijet feature sets.", ["baseline", "subjettiness"])
    models: ModelCount = define_key("As `dilepton.models`.", 10)
    detectors: Detectors = define_key(
        "As `dilepton.detectors`. By default the paper's four, with one setting each.",
        {
            "hbos": {"scan": {"n_bins": [10]}},
            "iforest": {"scan": {"n_estimators": [100]}},
            "autoencoder": {"scan": {"latent_dim": [2]}, "trials": 20},
            "deep_svdd": {"scan": {"latent_dim": [2]}, "trials": 20},
        },
    )
