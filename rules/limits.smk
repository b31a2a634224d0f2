from kitchensink.planning.search import limits_study

if LIMITS:
    WORKSPACES = {
        test: [f"{OUT}/limits/{directory}/{signal}.json" for signal in LIMITS.signals]
        for test, directory in {"best": "workspaces", "inclusive": "inclusive_workspaces"}.items()
    }

    rule compute_limit:
        input:
            unpack(get_limit_inputs),
            simulation=get_features(SEARCH.data["closure"] if LIMITS.is_blind else []),
            samples=lambda w: get_features(LIMITS.list_samples(w.signal)),
        output:
            f"{OUT}/limits/signals/{{signal}}.json",
        log:
            f"{OUT}/logs/limits/signal-{{signal}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: 1200 + 5 * SEARCH.estimate_codes_mb(LIMITS.stage)),
            runtime=request_runtime(
                lambda w: LIMITS.settings.injections
                * SEARCH.estimate_codes_mb(LIMITS.stage)
                * SEARCH.classifier["members"]
                / 1000
            ),
        params:
            hypotheses=list(SEARCH.hypotheses.values()),
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=SEARCH.get_training_mixture(LIMITS.stage),
            signal=lambda w: LIMITS.get_signal_spec(w.signal),
            injections=LIMITS.settings.injections,
            is_blind=LIMITS.is_blind,
            code=CODE.hash_script("compute_limit"),
        script:
            "../scripts/compute_limit.py"

    rule collect_limits:
        input:
            data=SEARCH.list_inputs(LIMITS.stage)["data"],
            blinding=get_blinding_status(LIMITS),
            limits=expand(rules.compute_limit.output, signal=list(LIMITS.signals)),
        output:
            **{
                name: get_reported_table(name, limits_study.CATEGORY)
                for name in limits_study.TABLES
            },
            workspaces=WORKSPACES["best"],
            inclusive_workspaces=WORKSPACES["inclusive"],
        log:
            f"{OUT}/logs/limits/tables.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: 800 + DIJET_SHARDS.count_events(SEARCH.data[LIMITS.stage]) / 4000
            ),
            runtime=request_runtime(),
        params:
            signals=[[name, *point] for name, point in LIMITS.signals.items()],
            mixture=SEARCH.get_mixture(LIMITS.stage),
            luminosity=LIMITS.settings.luminosity_fb,
            theory=LIMITS.settings.to_dict()["theory"],
            description=SEARCH.get_origin_columns(LIMITS.stage) | {"is_blind": LIMITS.is_blind},
            code=CODE.hash_script("collect_limits"),
        script:
            "../scripts/collect_limits.py"

    rule compute_gaussian_limits:
        input:
            unpack(get_limit_inputs),
            simulation=get_features(SEARCH.data["closure"] if LIMITS.is_blind else []),
            blinding=get_blinding_status(LIMITS),
        output:
            get_reported_table(limits_study.MODEL_INDEPENDENT, limits_study.CATEGORY),
        log:
            f"{OUT}/logs/limits/model_independent.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: 800 + DIJET_SHARDS.count_events(SEARCH.data[LIMITS.stage]) / 4000
            ),
            runtime=request_runtime(len(SEARCH.hypotheses) * len(LIMITS.settings.widths) / 20),
        params:
            hypotheses=list(SEARCH.hypotheses.values()),
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=SEARCH.get_mixture(LIMITS.stage),
            widths=LIMITS.settings.widths,
            luminosity=LIMITS.settings.luminosity_fb,
            luminosity_uncertainty=LIMITS.settings.uncertainties.luminosity,
            is_blind=LIMITS.is_blind,
            description=SEARCH.get_origin_columns(LIMITS.stage) | {"is_blind": LIMITS.is_blind},
            code=CODE.hash_script("compute_gaussian_limits"),
        script:
            "../scripts/compute_gaussian_limits.py"


if SEARCH:

    rule write_hepdata:
        input:
            tables=list(map(get_table, targets.list_hepdata_tables(RUN))),
            workspaces=WORKSPACES["best"] if LIMITS else [],
        output:
            f"{OUT}/limits/hepdata.zip",
        log:
            f"{OUT}/logs/limits/hepdata.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            energy_tev=RUN.config.publication.energy_tev,
            code=CODE.hash_script("write_hepdata"),
        script:
            "../scripts/write_hepdata.py"
