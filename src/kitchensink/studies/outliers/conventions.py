"""The check of a sample's weights against its expected cross-section, which can choose gen_xsec."""

from collections.abc import Mapping

from kitchensink.errors import InputError

# Generators agree far better than this, and the conventions differ by a subsample's row count.
_TOLERANCE_FACTOR = 10


def _is_compatible(actual_pb: float, expected_pb: float) -> bool:
    return expected_pb / _TOLERANCE_FACTOR <= actual_pb <= expected_pb * _TOLERANCE_FACTOR


def check_cross_section(name: str, actual_pb: float, expected_pb: float) -> None:
    if not _is_compatible(actual_pb, expected_pb):
        raise InputError(
            f"The selected events of sample {name} have {actual_pb:.3g} pb, and its expected_pb is "
            f"{expected_pb:g}. Correct its gen_xsec or cross_section_pb, or else expected_pb."
        )


def choose_convention(name: str, totals_pb: Mapping[str, float], expected_pb: float) -> str:
    """Return the only convention whose total cross-section is compatible with `expected_pb`."""
    matches = [key for key, total in totals_pb.items() if _is_compatible(total, expected_pb)]
    if len(matches) != 1:
        totals = " and ".join(f"{total:.3g} pb with {key}" for key, total in totals_pb.items())
        raise InputError(
            f"The selected events of sample {name} have {totals}, so its expected_pb of "
            f"{expected_pb:g} does not determine gen_xsec. Set gen_xsec, or correct expected_pb."
        )
    return matches[0]
