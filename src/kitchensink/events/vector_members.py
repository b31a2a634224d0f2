"""The momentum components that the data members of ROOT's vector classes store."""

import re

_COMPONENTS = {"X": "px", "Y": "py", "Z": "pz", "T": "e"}
_MEMBER = re.compile(r"(?<![^_])(?:(?:fCoordinates|fP)_f(Pt|Eta|Phi|[MEXYZT])|f(E))$")


def to_component_name(column: str) -> str:
    """Replace the member of a GenVector or a TLorentzVector that ends `column` by its component.

    >>> [to_component_name(name) for name in ("j1_fCoordinates_fPt", "mu_fP_fX", "mu_fE", "x")]
    ['j1_pt', 'mu_px', 'mu_e', 'x']
    """
    return _MEMBER.sub(lambda match: _COMPONENTS.get(match[1], (match[1] or "e").lower()), column)
