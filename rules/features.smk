SHARD_EVENTS = RUN.config.features.shard_events
CUT_FLOW_SAMPLES = targets.list_cut_flow_samples(RUN)
COLUMN_REPORTS = RUN.dijet.columns.build_table_reports(CUT_FLOW_SAMPLES)
# The location of the shared cache changes no result.
SHARED_CACHE = UntrackedParam(directory=RUN.config.cache.directory)


rule select_dijets:
    input:
        lambda w: get_generated_files(get_dijet_shard(w).input_paths),
    output:
        f"{OUT}/cache/selected/{{sample}}/{{shard}}.parquet",
    log:
        f"{OUT}/logs/select_dijets/{{sample}}/{{shard}}.log",
    priority: CHECK_PRIORITY
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(400 + SHARD_EVENTS / 60),
        runtime=request_runtime(SHARD_EVENTS / 10_000),
    params:
        shard=lambda w: get_dijet_shard(w).job_param,
        input_files=lambda w: DIJET_SHARDS.get_input_file_spec(w.sample, w.shard),
        jets=RUN.config.jets.to_dict(),
        cache=SHARED_CACHE,
        code=lambda w: CODE.hash_selection(get_dijet_shard(w).job_param["layout"]),
    script:
        "../scripts/select_events.py"


rule compute_features:
    """`update` keeps the old shard, whose events are not computed again."""
    input:
        rules.select_dijets.output,
    output:
        update(f"{OUT}/cache/features/{{sample}}/{{shard}}.parquet"),
    log:
        f"{OUT}/logs/compute_features/{{sample}}/{{shard}}.log",
    priority: CHECK_PRIORITY
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(SHARD_EVENTS / 40),
        runtime=request_runtime(SHARD_EVENTS / 2000),
    params:
        mass_range=lambda w: RUN.mass_ranges.get_range(w.sample),
        efp=(RUN.config.features.efp_degree, RUN.config.features.efp_beta),
        settings=lambda w: asdict(get_sample_config(RUN.config, w.sample).table_settings),
        extra=lambda w: RUN.config.features.extra,
        networks=lambda w: get_network_entries(RUN.config),
        network_hashes=hash_networks(RUN.config),
        normalisation=lambda w: RUN.dijet.normalisations[w.sample],
        cache=SHARED_CACHE,
        plugins=CODE.hash_feature_plugins(),
        code=CODE.hash_script("compute_features"),
    script:
        "../scripts/compute_features.py"


rule cut_flow:
    input:
        get_features(CUT_FLOW_SAMPLES),
    output:
        get_reported_table("cut_flow", "Run"),
    log:
        f"{OUT}/logs/cut_flow.log",
    priority: CHECK_PRIORITY
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(),
        runtime=request_runtime(),
    params:
        shards=get_features_by_sample(CUT_FLOW_SAMPLES),
        mass_ranges={name: RUN.mass_ranges.get_range(name) for name in CUT_FLOW_SAMPLES},
        code=CODE.hash_script("cut_flow"),
    script:
        "../scripts/cut_flow.py"


rule column_table:
    input:
        get_features(COLUMN_REPORTS),
    output:
        get_reported_table("columns", "Run"),
    log:
        f"{OUT}/logs/column_table.log",
    localrule: True
    conda:
        PYTHON_ENV
    params:
        columns=COLUMN_REPORTS,
        code=CODE.hash_script("column_table"),
    script:
        "../scripts/column_table.py"


if DILEPTON:

    use rule select_dijets as select_dileptons with:
        input:
            lambda w: get_generated_files(get_dilepton_shard(w).input_paths),
        output:
            f"{OUT}/cache/dilepton/{{sample}}/{{shard}}.parquet",
        log:
            f"{OUT}/logs/select_dileptons/{{sample}}/{{shard}}.log",
        resources:
            mem_mb=request_memory(1200),
            runtime=request_runtime(),
        params:
            shard=lambda w: get_dilepton_shard(w).job_param,
            input_files=lambda w: DILEPTON.shards.get_input_file_spec(w.sample, w.shard),
            jets={},
            code=CODE.hash_selection("dilepton"),
