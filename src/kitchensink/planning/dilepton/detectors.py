"""The detectors that a config names, each with the values of its scanned hyperparameter."""

import inspect
from collections.abc import Mapping
from typing import Any

from kitchensink._utils.parameters import MAX_HYPERPARAMETERS, check_integer, check_number
from kitchensink.errors import ConfigError
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.spaces import PAPER_SCHEDULES, SPACES
from kitchensink.planning.config.messages import check_names

# The semi-supervised paper's Table 2.
PAPER_SCANS = {
    "hbos": {"n_bins": {"from": 1, "to": 31}},
    "iforest": {"n_estimators": {"from": 25, "to": 200, "step": 25}},
    "autoencoder": {"latent_dim": {"from": 1, "to": 31}},
    "deep_svdd": {"latent_dim": {"from": 1, "to": 31}},
}
MAX_SCAN_VALUES = 1000
_SHALLOW_OPTIONS = {"hbos": ["n_bins", "alpha"], "iforest": ["n_estimators", "max_samples"]}
_DEEP_OPTIONS = [name for name in Architecture.__annotations__ if name != "kind"]


def _expand_scan(config_key: str, scan: object) -> list[object]:
    if not isinstance(scan, dict):
        return scan if isinstance(scan, list) else [scan]
    if not {"from", "to"} <= set(scan) <= {"from", "to", "step"} or not all(
        isinstance(value, int) for value in scan.values()
    ):
        raise ConfigError(
            f"{config_key} must be a list, or integers as {{from: 1, to: 9, step: 2}}."
        )
    values = range(scan["from"], scan["to"] + 1, scan.get("step") or 1)
    return list(values[: MAX_SCAN_VALUES + 1])


def _list_option_names(algorithm: str) -> list[str]:
    if algorithm in PAPER_SCANS:
        return _SHALLOW_OPTIONS.get(algorithm, _DEEP_OPTIONS)
    from kitchensink.outliers.scans import load_detector_class

    return list(inspect.signature(load_detector_class(algorithm)).parameters)


def _check_shallow_option(config_key: str, name: str, value: object) -> None:
    if name == "alpha":
        check_number(config_key, value)
    else:
        check_integer(config_key, value, 1, MAX_HYPERPARAMETERS[name])


def _check_space(config_key: str, algorithm: str, space: Mapping[str, Any]) -> None:
    for name, domain in space.items():
        is_range = isinstance(domain, dict) and {"from", "to"} <= set(domain) <= {
            "from",
            "to",
            "step",
        }
        if not domain or not (is_range or isinstance(domain, list)):
            raise ConfigError(
                f"{config_key}.space.{name} must be a list of choices, or {{from: a, to: b}}."
            )
        for value in (domain["from"], domain["to"]) if is_range else domain:
            Architecture(algorithm, **{name: value})


def _choose_procedure(config_key: str, procedure: str | None, has_patience: bool) -> str:
    if procedure == "fast" and has_patience:
        raise ConfigError(
            f"{config_key} sets patience, but `procedure: fast` never stops early. Remove "
            "patience, or set `procedure: paper`."
        )
    return procedure or ("paper" if has_patience else "fast")


def build_detector_spec(config_key: str, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Validate a detector, and return its algorithm, scan, and options or study as JSON."""
    algorithm = settings.get("class", name)
    if name == "global":
        raise ConfigError(
            f"{config_key}: that name is reserved for the global p-value. Choose another."
        )
    if algorithm not in PAPER_SCANS and not algorithm.startswith("pyod."):
        raise ConfigError(
            f"{config_key} is not one of {', '.join(PAPER_SCANS)}. Correct the name, or give it a "
            "`class` such as pyod.models.knn.KNN."
        )
    scan, options = settings.get("scan", PAPER_SCANS.get(algorithm, {})), settings["options"]
    names = [*scan, *options, *settings["space"]]
    check_names(
        config_key, names, _list_option_names(algorithm), f"a hyperparameter of {algorithm}"
    )
    parameter = next(iter(scan), None)
    values = _expand_scan(f"{config_key}.scan", scan[parameter]) if parameter else [None]
    if not values or parameter in options:
        raise ConfigError(
            f"{config_key}.scan needs one value or more, and {parameter} must not be in options."
        )
    if len(values) > MAX_SCAN_VALUES:
        raise ConfigError(
            f"{config_key}.scan exceeds the limit of {MAX_SCAN_VALUES} values. Use fewer."
        )
    detector = {"algorithm": algorithm, "parameter": parameter, "values": values}
    if algorithm not in SPACES:
        if algorithm in PAPER_SCANS:
            for key, value in [
                *options.items(),
                *((parameter, item) for item in values if parameter),
            ]:
                _check_shallow_option(f"{config_key}: {key}", key, value)
        return detector | {"options": options, "pca": settings["pca"]}
    options = PAPER_SCHEDULES[algorithm] | options
    space = {
        key: domain
        for key, domain in (SPACES[algorithm] | settings["space"]).items()
        if key not in [*options, parameter]
    }
    _check_space(config_key, algorithm, space)
    fixed = [options | ({parameter: value} if parameter else {}) for value in values]
    for hyperparameters in fixed:
        Architecture(algorithm, **hyperparameters)
    return detector | {
        "fixed": fixed,
        "space": space,
        "trials": settings["trials"],
        "prune": settings["prune"],
        "procedure": _choose_procedure(config_key, settings.get("procedure"), "patience" in names),
    }
