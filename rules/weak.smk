if WEAK:
    SAMPLE_SIZES = asdict(WEAK.sizes)

    rule bin_edges:
        """From background alone, so that a new signal changes no other result."""
        input:
            get_features(WEAK.background),
        output:
            f"{OUT}/cache/edges.npz",
        log:
            f"{OUT}/logs/bin_edges.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(900),
            runtime=request_runtime(),
        params:
            window=WEAK.sizes.window.mass_range,
            samples=WEAK.background,
            seed=RUN.config.seed,
            code=CODE.hash_script("bin_edges"),
        script:
            "../scripts/bin_edges.py"

    rule bin_sample:
        input:
            shards=lambda w: get_features([w.sample]),
            edges=rules.bin_edges.output,
            gates=lambda w: get_gates([w.sample]),
        output:
            events=f"{OUT}/cache/codes/{{sample}}.npz",
            codes=f"{OUT}/cache/codes/{{sample}}.npy",
        log:
            f"{OUT}/logs/bin_sample/{{sample}}.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(
                lambda w: SHARD_EVENTS / 60 + DIJET_SHARDS.count_events([w.sample]) / 10_000
            ),
            runtime=request_runtime(lambda w: DIJET_SHARDS.count_events([w.sample]) / 200_000),
        params:
            mass_range=lambda w: WEAK.get_binned_mass_range(w.sample),
            code=CODE.hash_script("bin_sample"),
        script:
            "../scripts/bin_sample.py"

    rule event_counts:
        input:
            main=get_codes(WEAK.background),
            extra=get_codes(WEAK.extra_background),
            signals=get_codes(WEAK.largest_injections),
            shards=get_features([*WEAK.all_background, *WEAK.largest_injections]),
        output:
            get_reported_table("event_counts", figures.DIJET),
        log:
            f"{OUT}/logs/event_counts.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(300),
            runtime=request_runtime(),
        params:
            sizes=asdict(WEAK.required_sizes),
            features=lambda w: WEAK.columns.available,
            injections=WEAK.largest_injections,
            uses_sidebands=WEAK.uses_sidebands,
            code=CODE.hash_script("event_counts"),
        script:
            "../scripts/event_counts.py"

    rule train_ensembles:
        input:
            main=get_codes(WEAK.background),
            extra=get_codes(WEAK.extra_background),
            signal=f"{OUT}/cache/codes/{{signal}}.npz",
            codes=lambda w: get_codes([*WEAK.all_background, w.signal], "npy"),
        output:
            f"{OUT}/weak/roc/{{template}}/{{signal}}/{{feature_set}}/{{injection}}.npz",
        log:
            f"{OUT}/logs/train/{{template}}/{{signal}}/{{feature_set}}/{{injection}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(lambda w: WEAK.estimate_memory_mb(w.template, w.feature_set)),
            runtime=request_runtime(
                lambda w: WEAK.estimate_runtime_minutes(
                    w.template, w.signal, w.feature_set, w.injection
                )
            ),
        params:
            sizes=lambda w: asdict(WEAK.get_sizes(w.template)),
            feature_set=lambda w: WEAK.resolved[w.feature_set],
            classifier=lambda w: WEAK.classifiers[w.feature_set],
            repeats=lambda w: WEAK.grid.get_repeats(w.signal, w.feature_set),
            redraw_background=WEAK.settings.redraw_background,
            adaptive=lambda w: WEAK.get_adaptive_metrics(w.injection),
            code=lambda w: CODE.hash_with_template("train_ensembles", w.template),
        script:
            "../scripts/train_ensembles.py"

    rule summarise_ensembles:
        input:
            curves=[f"{OUT}/weak/roc/{'/'.join(map(str, point))}.npz" for point in WEAK.points],
            checked=get_table("event_counts"),
        output:
            runs=get_reported_table("runs", figures.DIJET),
            max_sic=get_reported_table("max_sic", figures.DIJET),
            sigma_min=get_reported_table("sigma_min", figures.DIJET),
            regret=get_reported_table("regret", figures.DIJET),
            training_cost=get_reported_table("training_cost", figures.DIJET),
            roc_curves=get_table("roc_curves"),
        log:
            f"{OUT}/logs/summarise_ensembles.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(300),
            runtime=request_runtime(),
        params:
            points=[tuple(point) for point in WEAK.points],
            signals=WEAK.grid.signals,
            feature_sets=WEAK.grid.feature_sets,
            metrics=WEAK.metrics,
            code=CODE.hash_script("summarise_ensembles"),
        script:
            "../scripts/summarise_ensembles.py"

    rule signal_table:
        input:
            get_features(WEAK.all_signals),
        output:
            get_reported_table("signals", figures.DIJET),
        log:
            f"{OUT}/logs/signal_table.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(),
            runtime=request_runtime(),
        params:
            signals=get_signal_descriptions(),
            sizes=SAMPLE_SIZES,
            code=CODE.hash_script("signal_table"),
        script:
            "../scripts/signal_table.py"

    rule feature_histograms:
        input:
            get_features([*WEAK.background, *WEAK.all_signals]),
        output:
            get_table("feature_histograms"),
        log:
            f"{OUT}/logs/feature_histograms.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(300),
            runtime=request_runtime(),
        params:
            background=get_features(WEAK.background),
            signals=get_features_by_sample(WEAK.all_signals),
            sizes=SAMPLE_SIZES,
            code=CODE.hash_script("feature_histograms"),
        script:
            "../scripts/feature_histograms.py"
