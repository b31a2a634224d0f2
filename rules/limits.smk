from kitchensink.planning import limits_study

if LIMITS:
    WORKSPACES = {
        test: [f"{OUT}/limits/{directory}/{signal}.json" for signal in LIMITS.signals]
        for test, directory in {"best": "workspaces", "inclusive": "inclusive_workspaces"}.items()
    }

    rule calibrate_limit:
        input:
            unpack(get_limit_inputs),
            simulation=get_features(SEARCH.data["closure"] if LIMITS.is_blind else []),
            samples=lambda w: get_features(LIMITS.list_samples(w.signal)),
        output:
            f"{OUT}/limits/calibrations/{{signal}}.json",
        log:
            f"{OUT}/logs/limits/calibration-{{signal}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: 1200 + 5 * SEARCH.estimate_codes_mb(LIMITS.kind)),
            runtime=request_runtime(
                lambda w: LIMITS.settings.injections
                * SEARCH.estimate_codes_mb(LIMITS.kind)
                * SEARCH.classifier["members"]
                / 1000
            ),
        params:
            hypotheses=list(SEARCH.hypotheses.values()),
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=SEARCH.get_mixture(LIMITS.kind),
            signal=lambda w: LIMITS.describe_signal(w.signal),
            injections=LIMITS.settings.injections,
            code=CODE.hash_script("calibrate_limit"),
        script:
            "../scripts/calibrate_limit.py"

    rule fit_limits:
        input:
            unpack(get_limit_inputs),
            blinding=get_blinding_status(LIMITS),
            calibrations=expand(rules.calibrate_limit.output, signal=list(LIMITS.signals)),
        output:
            **{
                name: get_reported_table(name, limits_study.CATEGORY)
                for name in limits_study.TABLES
            },
            workspaces=WORKSPACES["best"],
            inclusive_workspaces=WORKSPACES["inclusive"],
        log:
            f"{OUT}/logs/limits/fits.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: 800 + DIJET_SHARDS.count_events(SEARCH.data[LIMITS.kind]) / 4000
            ),
            runtime=request_runtime(lambda w: len(LIMITS.signals) / 4),
        params:
            signals=[[name, *point] for name, point in LIMITS.signals.items()],
            mixture=SEARCH.get_mixture(LIMITS.kind),
            luminosity=LIMITS.settings.luminosity_fb,
            theory=LIMITS.settings.to_dict()["theory"],
            description=SEARCH.describe_events(LIMITS.kind) | {"is_blind": LIMITS.is_blind},
            code=CODE.hash_script("fit_limits"),
        script:
            "../scripts/fit_limits.py"

    rule write_hepdata:
        input:
            limits=get_table("limits"),
            workspaces=WORKSPACES["best"],
        output:
            LIMITS.targets["hepdata"],
        log:
            f"{OUT}/logs/limits/hepdata.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            code=CODE.hash_script("write_hepdata"),
        script:
            "../scripts/write_hepdata.py"
