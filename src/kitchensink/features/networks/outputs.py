"""From a network's outputs to the columns of its scores and its embedding."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from kitchensink.errors import ConfigError
from kitchensink.features.networks.names import (
    EMBEDDING_PREFIX,
    MAX_SCORES,
    SCORE_PREFIX,
    list_jet_columns,
)
from kitchensink.features.networks.settings import NetworkSection
from kitchensink.features.sets import match_patterns

# [event, jet, component]. The jet axis has length 1 for an output of the whole event.
type Values = NDArray[np.float64]
type Outputs = Mapping[str, Values]

_REFERENCE = re.compile(r"(?P<name>.*?)\[(?P<start>\d*)(?P<colon>:?)(?P<stop>\d*)\]")
_MIN_PROBABILITY = 1e-38  # a float32 softmax can underflow to 0


def _format_outputs(outputs: Outputs) -> str:
    return ", ".join(f"{name}[0:{values.shape[2]}]" for name, values in list(outputs.items())[:20])


def _resolve_reference(outputs: Outputs, reference: str, key: str) -> list[Values]:
    name, components, required_count = reference, slice(None), 1
    if reference not in outputs and (match := _REFERENCE.fullmatch(reference)):
        name, start = match["name"], int(match["start"] or 0)
        stop = int(match["stop"]) if match["stop"] else None if match["colon"] else start + 1
        components, required_count = slice(start, stop), max(stop or 0, start + 1)
    names = [name] if name in outputs else match_patterns([name], outputs)
    parts = [outputs[name][..., components] for name in names]
    is_in_range = all(outputs[name].shape[2] >= required_count for name in names)
    if not (parts and is_in_range and parts[0].shape[2]):
        raise ConfigError(
            f"{key} refers to {reference}, and the outputs are {_format_outputs(outputs)}. Give a "
            "name or a pattern, with an optional index or range such as [3] or [0:16]."
        )
    return parts


def _select_components(outputs: Outputs, references: Sequence[str], key: str) -> Values:
    parts = [part for text in references for part in _resolve_reference(outputs, text, key)]
    if len({part.shape[1] for part in parts}) > 1:
        raise ConfigError(f"{key} mixes outputs of a jet and of the event. Use only one kind.")
    return np.concatenate(parts, axis=2)


def _sum_classes(
    outputs: Outputs, references: Sequence[str], settings: NetworkSection, key: str
) -> NDArray[np.float64]:
    """Return [event, jet]: the sum, or its logarithm if the score is a ratio or of logits."""
    values = _select_components(outputs, references, key)
    if settings.logits:
        return logsumexp(values, axis=2)
    if not settings.background:
        return values.sum(axis=2)
    if (values < 0).any():
        raise ConfigError(
            f"{key} has the value {np.nanmin(values):.3g}, and `background` needs probabilities. "
            "Set `logits: true` if the outputs are logits."
        )
    return np.log(values.sum(axis=2).clip(min=_MIN_PROBABILITY))


def _compute_scores(name: str, settings: NetworkSection, outputs: Outputs) -> dict[str, np.ndarray]:
    """Return [event, jet] for the suffix of each score's name."""
    key = f"networks.{name}"
    if settings.scores is None and settings.embedding is None:
        scores = {
            re.sub(r"\W", "_", f"_{output}", flags=re.ASCII) * (len(outputs) > 1)
            + f"_{index}" * (values.shape[2] > 1): values[..., index]
            for output, values in outputs.items()
            for index in range(values.shape[2])
        }
        if not 0 < len(scores) <= MAX_SCORES:
            raise ConfigError(
                f"{key} has {len(scores)} outputs ({_format_outputs(outputs)}), and from 1 to "
                f"{MAX_SCORES} can be taggers. Choose some with `scores` or `embedding`."
            )
        return scores
    offset: np.ndarray | float = 0.0
    if settings.background:
        offset = _sum_classes(outputs, settings.background, settings, f"{key}.background")
    return {
        f"_{label}": _sum_classes(outputs, references, settings, f"{key}.scores.{label}") - offset
        for label, references in (settings.scores or {}).items()
    }


def build_columns(name: str, settings: NetworkSection, outputs: Outputs) -> dict[str, np.ndarray]:
    """Return the columns of the network `name`: its scores, then its embedding."""
    quantities = {
        f"{SCORE_PREFIX}{name}{suffix}": values
        for suffix, values in _compute_scores(name, settings, outputs).items()
    }
    if settings.embedding:
        embedding = _select_components(outputs, settings.embedding, f"networks.{name}.embedding")
        for index in range(embedding.shape[2]):
            quantities[f"{EMBEDDING_PREFIX}{name}_{index}"] = embedding[..., index]
    return {
        column: column_values
        for stem, values in quantities.items()
        for column, column_values in zip(
            list_jet_columns(stem) if values.shape[1] > 1 else [stem], values.T, strict=True
        )
    }
