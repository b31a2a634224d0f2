"""The `simulate` section of a sample."""

from typing import Annotated

from kitchensink._schema.fields import (
    Count,
    MassRange,
    Section,
    Seed,
    Text,
    TextList,
    bound_integer,
    define_key,
)


class SimulateSection(Section):
    card: Text | None = define_key(
        "A Pythia card: your file, or a name in `cards/`. `cards/common.cmnd` is read first. "
        "Required without `source`.",
        None,
    )
    source: Text | None = define_key(
        "An LHE file for Pythia to shower, or a HepMC file for Delphes alone. Its weights and "
        "cross-section are kept.",
        None,
    )
    first_event: Annotated[int, bound_integer(0, 10**9)] = define_key(
        "The first entry of `source` to use, so that two samples can split one file.", 0
    )
    events: Count | None = define_key(
        "Generated events, rounded up to whole shards. Raising it keeps the existing shards. "
        "Required without `source`; with it, by default all.",
        None,
    )
    shard_events: Count = define_key("Events that one job generates.", 10_000)
    pythia: TextList = define_key('Further Pythia commands, such as `"34:m0 = 4000."`.', [])
    detector: Text | None = define_key(
        "A file of lines that are appended to Delphes' CMS card, or a complete card. By "
        "default `dijet.tcl` or `dilepton.tcl`.",
        None,
    )
    seed: Seed = define_key("With the sample's name, it determines each shard's seeds.", 0)


class DijetSimulateSection(SimulateSection):
    mass_range: MassRange | None = define_key("Dijets only: keep only this range of mJJ.", None)
