"""The lines of a Delphes card that hide neutral new particles from the detector."""

from kitchensink.events.visibility import INVISIBLE_PDG_IDS, is_invisible

# The numbering scheme's families of elementary particles: standard, supersymmetric and excited.
# Delphes ignores the particles that ROOT's table lacks, which are all of the other families.
_FAMILY_OFFSETS = (0, 1_000_000, 2_000_000, 4_000_000)
_NEUTRINOS = (12, 14, 16)  # cards handle these themselves


def build_invisibles_card() -> str:
    """Filter the stable particles of the preceding card.

    Energy fractions of 0 would not suffice, since ROOT takes dark matter for charged technipions.
    """
    candidates = [offset + index for offset in _FAMILY_OFFSETS for index in range(1, 61)]
    pdg_ids = filter(is_invisible, dict.fromkeys([*INVISIBLE_PDG_IDS, *candidates]))
    codes = " ".join(f"{pdg_id} {-pdg_id}" for pdg_id in pdg_ids if pdg_id not in _NEUTRINOS)
    return f"""
foreach name $ExecutionPath {{
  namespace eval $name {{
    if {{[catch {{set InputArray}} input] == 0 && $input == "Delphes/stableParticles"}} {{
      set InputArray VisibleFilter/particles
    }}
  }}
}}
set ExecutionPath [concat VisibleFilter $ExecutionPath]
module PdgCodeFilter VisibleFilter {{
  set InputArray Delphes/stableParticles
  set OutputArray particles
  set PdgCode {{{codes}}}
}}
"""
