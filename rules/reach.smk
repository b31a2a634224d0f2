from kitchensink.planning.search import reach_study

REACH = RUN.reach

if REACH:

    rule measure_reach:
        input:
            unpack(lambda w: REACH.list_inputs(w.signal)),
            gates=lambda w: get_gates(REACH.simulation),
        output:
            **{name: f"{OUT}/reach/{{signal}}/{name}.csv" for name in reach_study.TABLES},
        log:
            f"{OUT}/logs/reach/{{signal}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: 700 + 5 * REACH.estimate_codes_mb()),
            runtime=request_runtime(lambda w: REACH.estimate_runtime_minutes()),
        params:
            signal=lambda w: REACH.get_signal_spec(w.signal),
            reach=REACH.settings.model_dump(exclude={"signals"}),
            hypotheses=[h for group in SEARCH.hypothesis_groups.values() for h in group],
            is_blind=SEARCH.is_blind and REACH.settings.background != "simulation",
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=SEARCH.get_mixture("closure"),
            code=CODE.hash_with_tests("measure_reach"),
        script:
            "../scripts/measure_reach.py"

    rule summarise_reach:
        input:
            **{
                name: [f"{OUT}/reach/{signal}/{name}.csv" for signal in REACH.signals]
                for name in reach_study.TABLES
            },
        output:
            **{name: get_reported_table(name, reach_study.CATEGORY) for name in reach_study.TABLES},
        log:
            f"{OUT}/logs/summarise_reach.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            axis=SEARCH.select_settings("mass_label", "mass_unit"),
            code=CODE.hash_script("summarise_reach"),
        script:
            "../scripts/summarise_reach.py"
