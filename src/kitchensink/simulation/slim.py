"""Reduced-precision copies of simulated samples, such as the demo's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import awkward as ak
import numpy as np

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.cache.weights import average_cross_sections
from kitchensink.errors import TooFewEventsError
from kitchensink.events.normalisation import GeneratorRecord, has_constant_weight
from kitchensink.features.dilepton import POLAR_COLUMNS
from kitchensink.io import delphes
from kitchensink.simulation.skim import (
    CHUNK_SIZE,
    Objects,
    add_weights,
    concatenate_objects,
    select_dijet_objects,
)

if TYPE_CHECKING:
    import pandas as pd

PT_BITS = 8  # of mantissa, which rounds pT by 0.2% at most
ANGLE_STEP = 2.0**-9


def _quantize_collection(collection: ak.Array) -> ak.Array:
    """Round pT to PT_BITS and angles to ANGLE_STEP, and sort by pT to improve compression."""
    pt_name = collection.fields[0]
    collection = collection[ak.argsort(collection[pt_name], ascending=False)]
    leaves = {}
    for name in collection.fields:
        values = ak.to_numpy(ak.flatten(collection[name]))
        step = np.ldexp(1.0, np.frexp(values)[1] - PT_BITS - 1) if name == pt_name else ANGLE_STEP
        leaves[name] = ak.unflatten(
            (np.rint(values / step) * step).astype(np.float32), ak.num(collection)
        )
    return ak.zip(leaves)


def _summarize_generated(records: Sequence[GeneratorRecord], fraction: float) -> dict[str, Any]:
    """Return the header fields of a copy that has `fraction` of the files' selected events."""
    counts = [record["event_count"] for record in records]
    cut_flow: dict[str, float] = {"generated": round(fraction * sum(counts))}
    if all("weight_sum" in record for record in records):
        weight_sum = sum(record["weight_sum"] for record in records)
        cut_flow["generated_weight"] = weight_sum * cut_flow["generated"] / max(sum(counts), 1)
    shards = [{**r, "cut_flow": {"generated": r["event_count"]}} for r in records]
    return {"cut_flow": cut_flow, "cross_section_pb": average_cross_sections(shards)}


def write_slim_dijets(
    files: Sequence[str], target: PathLike, selection: Mapping[str, Any], event_count: int | None
) -> None:
    """Write the first `event_count` events (None: all) that pass `selection` after rounding."""
    chunks: list[Objects] = []
    records = list(map(delphes.read_generator_record, files))
    has_weights = any("weight_range" in record for record in records)
    if is_weighted := has_weights and not has_constant_weight(records):
        selection = {**selection, "is_weighted": True}
    for file in files:
        weights = delphes.read_weights(file) if is_weighted else None
        for objects in add_weights(delphes.iter_particle_collections(file, CHUNK_SIZE), weights):
            rounded = {
                name: collection if name == delphes.WEIGHTS else _quantize_collection(collection)
                for name, collection in objects.items()
            }
            chunks.append(select_dijet_objects(rounded, selection, Counter()))
    objects = concatenate_objects(chunks)
    selected_count = len(next(iter(objects.values())))
    if event_count and selected_count < event_count:
        raise TooFewEventsError(
            f"{target} needs {event_count} events and gets {selected_count}. Raise simulate.events."
        )
    header = _summarize_generated(records, event_count / selected_count if event_count else 1)
    if not is_weighted:
        header["cut_flow"].pop("generated_weight", None)
    selected = {name: collection[:event_count] for name, collection in objects.items()}
    delphes.write_skim(target, selected, {**selection, **header}, use_max_compression=True)


def write_slim_dileptons(events: pd.DataFrame, target: PathLike) -> None:
    """Write weighted events as a Parquet table with the columns of the public tables."""
    table = events[[*POLAR_COLUMNS, "BJet_Multi"]].copy()
    for name in POLAR_COLUMNS:  # half precision's 11 bits, in a type that all readers support
        table[name] = table[name].astype(np.float16).astype(np.float32)
    table = table.assign(gen_sample=events.process, gen_filter=events.slice, gen_xsec=events.xsec)
    options = {
        "compression": "zstd",
        "compression_level": 19,
        "use_byte_stream_split": POLAR_COLUMNS,
    }
    with write_atomically(target) as temporary_path:
        table.to_parquet(
            temporary_path,
            index=False,
            use_dictionary=["gen_sample", "gen_filter", "gen_xsec"],
            **options,
        )
