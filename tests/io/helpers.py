"""Writers of small event files."""

import awkward as ak
import numpy as np
import pyhepmc
import uproot

NEW_NEUTRAL_IDS = [
    *(18, 39, 51, 52, 53, 1000012, 1000039, 4900111, 4900211, 4900213, 5000039),
    *(35, 1000023, 2000012, 9000006, 9900012),
]


def write_hepmc(path, format_name, energies, weights, cross_section=1.0, unit="GEV", size=20):
    """Write back-to-back jets of `size` photons and one soft pion, and a neutrino."""
    rng, scale = np.random.default_rng(0), 1000 if unit == "MEV" else 1
    run_info = pyhepmc.GenRunInfo()
    run_info.weight_names = ["nominal"]
    with pyhepmc.open(path, "w", format=format_name) as file:
        for number, (energy, weight) in enumerate(zip(energies, weights, strict=True)):
            event = pyhepmc.GenEvent(getattr(pyhepmc.Units, unit), pyhepmc.Units.MM)
            event.run_info, event.event_number, event.weights = run_info, number, [weight]
            event.cross_section = pyhepmc.GenCrossSection()
            event.cross_section.set_cross_section(cross_section, 0.1)
            vertex = pyhepmc.GenVertex()
            for sign in (1, -1):
                vertex.add_particle_in(pyhepmc.GenParticle((0, 0, sign * 6500, 6500), 2212, 4))
                for pdg_id, pt in [(22, energy / size)] * size + [(211, 1), (12, 500)]:
                    p = scale * pt * np.array([sign, *rng.normal(0, 0.05, 2)])
                    vertex.add_particle_out(pyhepmc.GenParticle((*p, np.linalg.norm(p)), pdg_id, 1))
            event.add_vertex(vertex)
            file.write(event)


def create_jet_columns(collection, jets):
    """NanoAOD's branches for a jagged record array of jets."""
    return {f"{collection}_{field}": jets[field] for field in jets.fields}


def write_nanoaod(path, columns, generated_weights=None):
    """Write a tree of `columns`, and the totals of the events before a skim."""
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", {name: ak.type(v).content for name, v in columns.items()})
        if len(next(iter(columns.values()))):
            tree.extend(columns)
        if generated_weights is not None:
            runs = np.array_split(generated_weights, 2)
            totals = {"genEventCount": list(map(len, runs)), "genEventSumw": list(map(sum, runs))}
            file.mktree("Runs", {name: np.array(values) for name, values in totals.items()})


def format_hepmc(format_name, events, weight_names=("Weight",)):
    """Format `events` of (weights, cross-section, [(PDG ID, px, py, pz)]) without a library."""
    is_version_2 = format_name == "hepmc2"
    listing = "HepMC::IO_GenEvent" if is_version_2 else "HepMC::Asciiv3"
    lines = [f"HepMC::Version {'2.06.09' if is_version_2 else '3.02.05'}"]
    lines += [f"{listing}-START_EVENT_LISTING"]
    lines += [] if is_version_2 else ["W " + r"\|".join(weight_names)]
    for number, (weights, cross_section, particles) in enumerate(events):
        values = " ".join(map(str, weights))
        rows = [(2212, 0, 0, 6500, 4), (2212, 0, 0, -6500, 4), *((*p, 1) for p in particles)]
        if is_version_2:
            names = " ".join(f'"{name}"' for name in weight_names)
            lines += [f"E {number} -1 -1 -1 -1 0 0 1 1 2 0 {len(weights)} {values}"]
            lines += [f"N {len(weights)} {names}", "U GEV MM", f"C {cross_section} 0.1"]
            lines += [f"V -1 0 0 0 0 0 2 {len(particles)} 0"]
        else:
            lines += [f"E {number} 1 {len(rows)}", "U GEV MM", f"W {values}"]
            lines += [f"A 0 GenCrossSection {cross_section} 0.1 -1 -1"]
        for index, (pdg_id, *p, status) in enumerate(rows, 1):
            fields = f"{pdg_id} {' '.join(map(str, p))} {np.linalg.norm(p)} 0 {status}"
            if is_version_2:
                lines += [f"P {index} {fields} 0 0 {-1 if status == 4 else 0} 0"]
            else:
                lines += ["V -1 0 [1,2]"] * (index == 3)
                lines += [f"P {index} {0 if status == 4 else -1} {fields}"]
    return "\n".join([*lines, f"{listing}-END_EVENT_LISTING", ""])
