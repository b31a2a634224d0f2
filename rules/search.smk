if SEARCH:
    WINDOW_RESULTS = [f"{OUT}/{{stage}}/windows/{center}.npz" for center in SEARCH.hypotheses]

    rule check_search:
        input:
            unpack(get_search_inputs),
        output:
            f"{OUT}/{{stage}}/checked.json",
        log:
            f"{OUT}/logs/{{stage}}/check.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: DIJET_SHARDS.count_events(SEARCH.data[w.stage]) / 4000),
            runtime=request_runtime(),
        params:
            hypotheses=list(SEARCH.hypotheses.values()),
            feature_set=SEARCH.feature_set,
            mixture=get_search_mixture,
            code=CODE.hash_script("check_search"),
        script:
            "../scripts/check_search.py"

    rule score_window:
        input:
            unpack(get_search_inputs),
        output:
            f"{OUT}/{{stage}}/windows/{{center}}.npz",
        log:
            f"{OUT}/logs/{{stage}}/window-{{center}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: 600 + 3.5 * SEARCH.estimate_codes_mb(w.stage)),
            runtime=request_runtime(
                lambda w: SEARCH.estimate_codes_mb(w.stage) * SEARCH.classifier["members"] / 100
            ),
        params:
            hypotheses=lambda w: SEARCH.hypothesis_groups[w.center],
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=lambda w: SEARCH.get_training_mixture(w.stage),
            code=CODE.hash_with_tests("score_window"),
        script:
            "../scripts/score_window.py"

    rule summarise_search:
        input:
            unpack(get_search_inputs),
            windows=WINDOW_RESULTS,
            checked=rules.check_search.output,
            blinding=get_blinding_status,
        output:
            **{
                name: get_reported_table(f"{{stage}}_{name}", figures.SEARCH, f"search_{name}")
                for name in targets.SEARCH_TABLES
            },
            archive=f"{OUT}/{{stage}}/result.npz",
        log:
            f"{OUT}/logs/{{stage}}/summary.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: 800 + DIJET_SHARDS.count_events(SEARCH.data[w.stage]) / 4000
            ),
            runtime=request_runtime(),
        params:
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            columns=SEARCH.columns,
            mixture=get_search_mixture,
            working_points=SEARCH.settings.working_points,
            description=lambda w: SEARCH.get_origin_columns(w.stage),
            code=CODE.hash_script("summarise_search"),
        script:
            "../scripts/summarise_search.py"

    rule score_signal:
        input:
            signal=lambda w: get_features([w.signal]),
            windows=WINDOW_RESULTS,
        output:
            f"{OUT}/{{stage}}/efficiencies/{{signal}}.csv",
        log:
            f"{OUT}/logs/{{stage}}/efficiencies-{{signal}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(1200),
            runtime=request_runtime(len(SEARCH.hypotheses)),
        params:
            working_points=SEARCH.settings.working_points,
            code=CODE.hash_script("score_signal"),
        script:
            "../scripts/score_signal.py"

    rule collect_efficiencies:
        input:
            expand(
                f"{OUT}/{{{{stage}}}}/efficiencies/{{signal}}.csv",
                signal=SEARCH.settings.scored_signals,
            ),
        output:
            get_reported_table("{stage}_efficiencies", figures.SEARCH, "search_efficiencies"),
        log:
            f"{OUT}/logs/{{stage}}/efficiencies.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            code=CODE.hash_script("collect_efficiencies"),
        script:
            "../scripts/collect_efficiencies.py"
