"""Check the searched events of a blind analysis, without revealing an excess."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import list_earlier_result_checks
from kitchensink.search.blind_checks import run_blind_checks
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.studies.search.inputs import load_search_input

with run_job(globals()) as snakemake:
    params = snakemake.params
    events = load_search_input(snakemake.input.data, snakemake.input.signal, **params.mixture)
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    table = run_blind_checks(events, hypotheses, params.features, params.mixture["seed"])
    store = ProvenanceStore.from_config(snakemake.config)
    for row in list_earlier_result_checks(store, params.seen.paths, snakemake.input.data):
        table.loc[len(table)] = table.iloc[0].to_dict() | row
    write_results(snakemake.output[0], table)
