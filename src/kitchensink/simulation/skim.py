"""Skims: the selected part of a Delphes file, stored in the same layout."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.normalisation import has_constant_weight
from kitchensink.events.paper_channels import DILEPTON
from kitchensink.events.particles import ParticleEvents
from kitchensink.features.dilepton import DILEPTON_OBJECTS, tabulate_objects
from kitchensink.features.jets import find_dijets
from kitchensink.io import delphes
from kitchensink.io.readers.base import ObjectChunks

type Objects = dict[str, ak.Array]
type _SelectionFunction = Callable[[Objects, Mapping[str, Any], Counter[str]], Objects]
CHUNK_SIZE = 2000


def select_dijet_objects(
    objects: Objects, selection: Mapping[str, Any], cut_flow: Counter[str]
) -> Objects:
    """Select the particles of the two leading jets of triggered events in the mass range.

    Clustering only these particles with anti-kT reproduces the same two jets.
    """
    particle_objects = {name: array for name, array in objects.items() if name != delphes.WEIGHTS}
    particles, masks = delphes.merge_particle_collections(particle_objects)
    events = ParticleEvents(particles, np.arange(len(particles)))
    dijets, particle_rows = find_dijets(
        events, selection["radius"], selection["trigger_pt"], cut_flow
    )
    low, high = selection["mass_range"] or (-np.inf, np.inf)
    rows = dijets.entry[(dijets.mjj > low) & (dijets.mjj < high)]
    is_constituent = np.zeros(len(particles.values), dtype=bool)
    is_constituent[particle_rows] = True
    skimmed = delphes.filter_collections(particle_objects, masks, is_constituent)
    return {name: collection[rows] for name, collection in (objects | skimmed).items()}


def select_dilepton_objects(
    objects: Objects, selection: Mapping[str, Any], cut_flow: Counter[str]
) -> Objects:
    columns = tabulate_objects(objects)
    is_selected = DILEPTON.select_events(columns, None, cut_flow, min_ht=selection["min_ht"])
    return {name: collection[is_selected] for name, collection in objects.items()}


def iter_dilepton_objects(path: PathLike, chunk_size: int) -> ObjectChunks:
    collections = {name: v for name, v in DILEPTON_OBJECTS.items() if name != delphes.WEIGHTS}
    return delphes.iter_collections(path, collections, 0, sys.maxsize, chunk_size)


CHANNELS: dict[str, tuple[Callable[[PathLike, int], ObjectChunks], _SelectionFunction]] = {
    "dijet": (delphes.iter_particle_collections, select_dijet_objects),
    "dilepton": (iter_dilepton_objects, select_dilepton_objects),
}


def parse_cross_section(log: str) -> float | None:
    """Parse the cross-section (mb) from Pythia's last statistics table, and return it in pb."""
    values = re.findall(r"^ \| sum .*\|\s+(\S+)\s+\S+ \|$", log, re.MULTILINE)
    return float(values[-1]) * 1e9 if values else None


def add_weights(chunks: ObjectChunks, weights: np.ndarray | None) -> Iterator[Objects]:
    """Yield each chunk's objects, with the file's `weights` as a collection if it has any."""
    for entry, objects in chunks:
        if weights is not None:
            objects[delphes.WEIGHTS] = delphes.to_weight_collection(weights[entry])
        yield objects


def concatenate_objects(chunks: list[Objects]) -> Objects:
    return {
        name: ak.to_packed(ak.concatenate([chunk[name] for chunk in chunks])) for name in chunks[0]
    }


def write_skim_file(
    source: PathLike, target: PathLike, selection: Mapping[str, Any], log: str
) -> None:
    """Write the skim of the Delphes file `source`. `log` is the output of its run."""
    iter_objects, apply_selection = CHANNELS[selection["channel"]]
    generator = delphes.read_generator_record(source)
    if (event_count := generator["event_count"]) == 0:
        raise InputError(
            f"{source}: Pythia generated no events. Correct the card; see the Delphes log."
        )
    is_weighted = selection.get("is_weighted") or (
        "weight_range" in generator and not has_constant_weight([generator])
    )
    weights = delphes.read_weights(source) if is_weighted else None
    cut_flow = Counter(generated=event_count)
    chunks = add_weights(iter_objects(source, CHUNK_SIZE), weights)
    selected = concatenate_objects(
        [apply_selection(objects, selection, cut_flow) for objects in chunks]
    )
    header = {**selection, "cut_flow": cut_flow}
    if weights is not None:
        weight_sum = float(weights.sum(dtype=np.float64))
        header |= {"is_weighted": True, "cut_flow": {**cut_flow, "generated_weight": weight_sum}}
    if cross_section := parse_cross_section(log):  # a HepMC source's is in `selection`
        header["cross_section_pb"] = cross_section
    delphes.write_skim(target, selected, header)
