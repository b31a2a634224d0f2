"""Combine all tests into a search's tables."""

from dataclasses import replace

from kitchensink.runtime.job import run_job
from kitchensink.runtime.search_tables import write_search_tables
from kitchensink.search.result_files import load_trials, read_model_bytes
from kitchensink.search.summary import summarise_scan
from kitchensink.studies.search.job_inputs import load_search

with run_job(globals()) as snakemake:
    params, (data, settings) = snakemake.params, load_search(snakemake)
    groups = list(map(load_trials, snakemake.input.windows))
    result = summarise_scan(data, groups, settings.features, params.columns, params.working_points)
    classifiers = {
        trials[0].hypothesis.center: content
        for trials, path in zip(groups, snakemake.input.windows, strict=True)
        if (content := read_model_bytes(path))
    }
    replace(result, classifiers=classifiers).save(snakemake.output.archive)
    tables = {
        "result": result.build_headline().assign(**params.description),
        "windows": result.table,
    }
    tables |= {
        name: getattr(result, name) for name in snakemake.output.keys() - {*tables, "archive"}
    }
    write_search_tables(snakemake, tables)
