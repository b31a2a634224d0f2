GPUS = RUN.config.gpus


rule tune_detector:
    """One Optuna study, then the collection of models with its best parameters."""
    input:
        f"{OUT}/outliers/{{dataset}}/training.npz",
    output:
        f"{OUT}/outliers/{{dataset}}/collections/{{detector}}/setting-{{setting}}.npz",
    log:
        f"{OUT}/logs/tune/{{dataset}}/{{detector}}/{{setting}}.log",
    priority: 1
    conda:
        PYTHON_ENV
    resources:
        **({"gpu": GPUS} if GPUS else {}),
        mem_mb=request_memory(lambda w: 1500 + get_outlier_study(w).estimate_memory_mb()),
        runtime=request_runtime(lambda w: get_outlier_study(w).estimate_tuning_minutes(w.detector)),
    params:
        study=lambda w: get_outlier_study(w).get_tuning_spec(w.detector, w.setting),
        code=CODE.hash_script("tune_detector"),
    script:
        "../scripts/tune_detector.py"


rule score_collection:
    input:
        collection=rules.tune_detector.output,
        events=f"{OUT}/outliers/{{dataset}}/evaluation.npz",
    output:
        f"{OUT}/outliers/{{dataset}}/scores/{{detector}}/setting-{{setting}}.npz",
    log:
        f"{OUT}/logs/score/{{dataset}}/{{detector}}/setting-{{setting}}.log",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(lambda w: 800 + get_outlier_study(w).estimate_memory_mb(w.detector)),
        runtime=request_runtime(lambda w: get_outlier_study(w).event_count / 50_000),
    params:
        code=CODE.hash_script("score_collection"),
    script:
        "../scripts/score_collection.py"


rule score_scan:
    """Fit one shallow or pyod model, and score with it for every setting."""
    input:
        training=f"{OUT}/outliers/{{dataset}}/training.npz",
        events=f"{OUT}/outliers/{{dataset}}/evaluation.npz",
    output:
        f"{OUT}/outliers/{{dataset}}/scores/{{detector}}/model-{{model,[0-9]+}}.npz",
    log:
        f"{OUT}/logs/score/{{dataset}}/{{detector}}/model-{{model}}.log",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(lambda w: get_outlier_study(w).estimate_memory_mb(w.detector)),
        runtime=request_runtime(lambda w: get_outlier_study(w).event_count / 50_000),
    params:
        detector=lambda w: get_outlier_study(w).detectors[w.detector],
        collection=lambda w: get_outlier_study(w).collection,
        code=CODE.hash_script("score_scan", "pyod"),
    script:
        "../scripts/score_scan.py"


if DILEPTON:
    STUDY = RUN.outliers["dilepton"]
    TEST = DILEPTON.settings.test

    rule dilepton_training_set:
        """Reads only background."""
        input:
            DILEPTON.shards.list_feature_paths(DILEPTON.background_names),
        output:
            f"{STUDY.directory}/training.npz",
        log:
            f"{OUT}/logs/dilepton_training_set.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(DILEPTON.event_count / 1000),
            runtime=request_runtime(),
        params:
            samples=DILEPTON.get_sample_specs(DILEPTON.background_names),
            dataset=DILEPTON.dataset,
            seed=RUN.config.seed,
            code=CODE.hash_script("dilepton_training_set"),
        script:
            "../scripts/dilepton_training_set.py"

    rule dilepton_evaluation_set:
        input:
            DILEPTON.shards.list_feature_paths(DILEPTON.names),
        output:
            events=f"{STUDY.directory}/evaluation.npz",
            samples=get_reported_table("dilepton_samples", figures.DILEPTON),
        log:
            f"{OUT}/logs/dilepton_evaluation_set.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(DILEPTON.event_count / 1000),
            runtime=request_runtime(),
        params:
            samples=DILEPTON.get_sample_specs(DILEPTON.names),
            dataset=DILEPTON.dataset,
            seed=RUN.config.seed,
            code=CODE.hash_script("dilepton_evaluation_set"),
        script:
            "../scripts/dilepton_evaluation_set.py"

    rule test_scores:
        input:
            scores=f"{STUDY.directory}/scores/{{detector}}/{{block}}.npz",
            events=f"{STUDY.directory}/evaluation.npz",
        output:
            f"{STUDY.directory}/tests/{{detector}}/{{block}}.npz",
        log:
            f"{OUT}/logs/test_scores/{{detector}}/{{block}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: 500 + STUDY.estimate_memory_mb(w.detector)),
            runtime=request_runtime(STUDY.event_count * TEST.permutations / 3e7),
        params:
            test=TEST.to_dict(),
            seed=RUN.config.seed,
            code=CODE.hash_script("test_scores"),
        script:
            "../scripts/test_scores.py"

    rule summarise_detectors:
        input:
            [STUDY.list_block_paths(stage) for stage in ("tests", "scores", "collections")],
            events=f"{STUDY.directory}/evaluation.npz",
            training=f"{STUDY.directory}/training.npz",
        output:
            auc=get_reported_table("auc", figures.DILEPTON),
            r2=get_reported_table("r2", figures.DILEPTON),
            pvalues=get_reported_table("pvalues", figures.DILEPTON),
            power=get_reported_table("power", figures.DILEPTON),
            trials=get_reported_table("trials", figures.DILEPTON),
            score_histograms=get_table("score_histograms"),
            null_distributions=get_table("null_distributions"),
        log:
            f"{OUT}/logs/summarise_detectors.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(500 + STUDY.estimate_memory_mb()),
            runtime=request_runtime(STUDY.event_count / 200_000),
        params:
            **{stage: STUDY.get_block_paths(stage) for stage in ("tests", "scores", "collections")},
            detectors=STUDY.detectors,
            dataset=DILEPTON.dataset,
            reference=TEST.reference,
            code=CODE.hash_script("summarise_detectors"),
        script:
            "../scripts/summarise_detectors.py"


if RUN.config.comparison:
    COMPARED = {name: study for name, study in RUN.outliers.items() if name != "dilepton"}

    rule dijet_training_set:
        input:
            main=get_features(WEAK.background),
            extra=get_features(WEAK.extra_background),
            gates=lambda w: get_gates(WEAK.all_background),
        output:
            f"{OUT}/outliers/{{dataset,dijet-[^/]+}}/training.npz",
        log:
            f"{OUT}/logs/dijet_training_set/{{dataset}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: get_outlier_study(w).estimate_memory_mb()),
            runtime=request_runtime(),
        params:
            features=lambda w: get_outlier_study(w).features,
            sizes=SAMPLE_SIZES,
            code=CODE.hash_script("dijet_training_set"),
        script:
            "../scripts/dijet_training_set.py"

    rule dijet_evaluation_set:
        input:
            main=get_features(WEAK.background),
            extra=get_features(WEAK.extra_background),
            gates=lambda w: get_gates(WEAK.all_background),
            signals=get_features(WEAK.grid.signals),
        output:
            f"{OUT}/outliers/{{dataset,dijet-[^/]+}}/evaluation.npz",
        log:
            f"{OUT}/logs/dijet_evaluation_set/{{dataset}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: get_outlier_study(w).estimate_memory_mb()),
            runtime=request_runtime(),
        params:
            signals=get_features_by_sample(WEAK.grid.signals),
            features=lambda w: get_outlier_study(w).features,
            sizes=SAMPLE_SIZES,
            code=CODE.hash_script("dijet_evaluation_set"),
        script:
            "../scripts/dijet_evaluation_set.py"

    rule compare_families:
        input:
            [COMPARED[name].list_block_paths("scores") for name in COMPARED],
            [f"{COMPARED[name].directory}/evaluation.npz" for name in COMPARED],
            max_sic=get_table("max_sic"),
            sigma_min=get_table("sigma_min"),
        output:
            get_reported_table("families", figures.DIJET),
        log:
            f"{OUT}/logs/compare_families.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(500),
            runtime=request_runtime(20),
        params:
            studies={
                name: (COMPARED[name].directory, COMPARED[name].get_block_paths("scores"))
                for name in COMPARED
            },
            detectors=COMPARED[next(iter(COMPARED))].detectors,
            metrics=WEAK.metrics,
            code=CODE.hash_script("compare_families"),
        script:
            "../scripts/compare_families.py"
