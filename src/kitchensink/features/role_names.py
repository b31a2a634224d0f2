"""Column roles, and the role that a column's name implies."""

import functools
import re
from collections.abc import Container, Mapping

from kitchensink.errors import ConfigError
from kitchensink.events.column_scope import ColumnNames

ROLE_REASONS = {
    "mass": "the resonance mass",
    "label": "truth label",
    "weight": "event weight",
    "identifier": "identifier",
    "ignored": "ignored",
    "category": "category",
}
ROLES = ("feature", *ROLE_REASONS)
# The roles that a defined column must not pass on to a classifier.
METADATA_ROLES = ("label", "weight", "identifier")
_RESERVED_NAMES = ("mjj", "label", "entry", "file")  # columns that kitchensink adds
# Patterns for a name in lower case, with an underscore between its words.
_NAME_PATTERNS = {
    "label": r"(.*_)?(label|truth)s?(_?\d+)?|(is_?)?(sig|signal|bkg|background|data|mc|anomaly)"
    r"(_?\d+)?|target|class|(truth|true|gen|mc|label|signal)_.*"
    # What LHCb, ATLAS and CMS store about a simulated event or one of its objects.
    r"|.*_(true\w+|truth\w*|bkgcat|mc_\w+|gen_\w+|(parton|hadron)_flavou?r)"
    r"|(lhe|htxs|generator)_.*",
    "weight": r".*weights?(?!ed).*|(w|(.*_)?(wt|wgt|xsec|xs|cross_?section|scale_?factor))(_?\d+)?"
    r"|scale_?factor_.*",
    "identifier": r"(.*_aux_dyn_(mc_|random_)?)?"
    r"((run|event|evt|lumi|luminosity|lumi_?block|luminosity_?block|lumi_?section|ls"
    r"|entry|file|row|sample|process|dataset|channel|fold|seed|bunch_?crossing|orbit)"
    r"(_?(id|no|nr|num|number|index|idx|name))?(_\d+)?|bcid|(gps_time|time_?stamp)(_.*)?)"
    r"|id|uid|idx|index|dsid|level_\d+|index_level_\d+|unnamed(_\d+)+|event_in_sequence",
}
# Columns of role `weight` that the experiments' formats store beside the event weight: sums,
# counters, optional corrections and variations.
_AUXILIARY_WEIGHT = re.compile(
    r"sum_?(of_?)?weights?|scale_?factor_[a-z].*|n_(ps|lhe\w*)_?weight"
    r"|(btag_weight_(csvv2|deep_csvb|cmva)|lheweight_.*|l1_pre_firing_weight_.*)"
    r"|event_info_aux_dyn_(beam_spot_weight|pileup_weight_.*)"
)


def _to_snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=^MC)(?=[a-z])", "_", name).lower()
    return "_".join(re.findall(r"[a-z\d]+", words))


def is_auxiliary_weight(name: str, columns: Container[str] = ()) -> bool:
    """Test whether a weight column is known not to be the event weight of a table with `columns`.

    >>> is_auxiliary_weight("SumWeights"), is_auxiliary_weight("puWeight")
    (True, False)
    """
    is_superseded = name == "Generator_weight" and "genWeight" in columns  # in NanoAOD
    return is_superseded or bool(_AUXILIARY_WEIGHT.fullmatch(_to_snake_case(name)))


def check_column_roles(column_roles: Mapping[str, str]) -> None:
    if not isinstance(column_roles, Mapping):
        raise ConfigError(f"column_roles must map column names to roles; got {column_roles!r}.")
    for name, role in column_roles.items():
        if role not in ROLES:
            raise ConfigError(f"column_roles.{name} must be one of {ROLES}; got {role!r}.")
        if role == "feature" and str(name).lower() in _RESERVED_NAMES:
            raise ConfigError(f"column_roles.{name} cannot be a feature. Rename the column.")


@functools.cache
def infer_role(name: str) -> str:
    """Infer a column's role from its name.

    >>> [infer_role(name) for name in ("genWeight", "isSignal", "runNumber", "pt_weighted")]
    ['weight', 'label', 'identifier', 'feature']
    """
    words = _to_snake_case(name)
    patterns = sorted(_NAME_PATTERNS.items(), key=lambda item: item[0] != "weight")
    return next((role for role, pattern in patterns if re.fullmatch(pattern, words)), "feature")


def find_explicit_role(name: str, column_roles: Mapping[str, str]) -> str | None:
    """Return the role that `column_roles` gives to the column `name`, in any letter case."""
    matches = (role for key, role in column_roles.items() if str(key).lower() == name.lower())
    return column_roles.get(name) or next(matches, None)


def list_metadata_derivatives(columns: ColumnNames, metadata: Mapping[str, str]) -> dict[str, str]:
    """Return the exclusion reason of each column that is defined from one of `metadata`.

    `metadata` describes each label, weight and identifier.
    """
    reasons = {}
    for name in columns.definitions:
        if used := [other for other in columns.list_inputs(name) if other in metadata]:
            reasons[name] = f"defined from {used[0]} ({metadata[used[0]]})"
    return reasons
