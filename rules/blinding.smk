from kitchensink.planning.search.channel_study import hash_software

if SEARCH and SEARCH.data["search"]:

    rule check_blind_events:
        input:
            **SEARCH.list_inputs("search"),
        output:
            get_reported_table("blind_checks", figures.SEARCH),
        log:
            f"{OUT}/logs/blind_checks.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(1200 + DIJET_SHARDS.count_events(SEARCH.data["search"]) / 4000),
            runtime=request_runtime(10),
        params:
            hypotheses=list(SEARCH.hypotheses.values()),
            features=lambda w: SEARCH.feature_set["columns"],
            mixture=SEARCH.get_mixture("search"),
            earlier_searches=GATES.list_seen_searches(),
            seen=UntrackedParam(paths=GATES.list_seen_paths()),
            code=CODE.hash_script("blind_checks"),
        script:
            "../scripts/blind_checks.py"


if SEARCHED and SEARCHED.data["search"]:

    rule check_blind_sample:
        input:
            sample=lambda w: get_features([w.sample]),
            searched=get_features(GATES.blinded_samples),
        output:
            GATES.store.get_gate_path("samples/{sample}"),
        log:
            f"{OUT}/logs/gates/samples/{{sample}}.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: 400
                + DIJET_SHARDS.count_events([w.sample, *GATES.blinded_samples]) / 8000
            ),
            runtime=request_runtime(),
        params:
            code=CODE.hash_script("check_blind_sample"),
        script:
            "../scripts/check_blind_sample.py"

    rule check_controls:
        input:
            GATES.controls,
        output:
            GATES.store.get_gate_path("controls"),
        log:
            f"{OUT}/logs/gates/controls.log",
        priority: CHECK_PRIORITY
        retries: 0
        localrule: True
        conda:
            PYTHON_ENV
        params:
            time=SEARCHED.unblinding_time,
            code=CODE.hash_script("check_controls"),
        script:
            "../scripts/check_controls.py"

    rule unblind:
        """`kitchensink unblind` adds the --config argument that this needs while blind."""
        input:
            lambda w: check_unblinded("the search's results") or f"{OUT}/report.html",


if SEARCHED and SEARCHED.unblinding_time:

    rule freeze_search:
        input:
            checked=f"{OUT}/search/checked.json",
            data=get_features(SEARCHED.data["search"]),
        output:
            f"{OUT}/search/blinding.json",
        log:
            f"{OUT}/logs/search/freeze.log",
        priority: CHECK_PRIORITY
        localrule: True
        conda:
            PYTHON_ENV
        params:
            time=SEARCHED.unblinding_time,
            settings=SEARCHED.frozen_settings,
            software=hash_software(CODE, RUN.config),
            code=CODE.hash_script("freeze_search"),
        script:
            "../scripts/freeze_search.py"


if SEARCHED and SEARCHED.settings.validation:

    rule check_validation_region:
        input:
            region=get_features(SEARCHED.data["validation"]),
            searched=get_features(SEARCHED.data["search"]),
        output:
            GATES.store.get_gate_path("validation"),
        log:
            f"{OUT}/logs/gates/validation.log",
        priority: CHECK_PRIORITY
        localrule: True
        conda:
            PYTHON_ENV
        params:
            code=CODE.hash_script("check_validation_region"),
        script:
            "../scripts/check_validation_region.py"
