from kitchensink.planning.search import review_study

with exit_on_error():
    REVIEW = review_study.ReviewStudy.from_run(RUN)

if REVIEW:
    SOURCE_PARAMS = REVIEW.build_source_params()
    SOURCE_MB = 700 + 5 * max(map(SEARCH.estimate_codes_mb, ("search", "closure")))
    TRAINING_MINUTES = 0.3 + (SOURCE_MB - 700) * SEARCH.classifier["members"] / 10_000
    SOURCE_INPUTS = REVIEW.list_source_inputs()

    rule review_mass:
        input:
            **SOURCE_INPUTS,
            gates=lambda w: get_gates(SEARCH.data["closure"]),
        output:
            **{
                name: f"{OUT}/review/masses/{{center}}/{name}.csv"
                for name in review_study.MASS_TABLES
            },
        log:
            f"{OUT}/logs/review/mass-{{center}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(SOURCE_MB),
            runtime=request_runtime(TRAINING_MINUTES * (REVIEW.settings.experiments + 1)),
        params:
            **SOURCE_PARAMS,
            hypothesis=lambda w: SEARCH.hypotheses[w.center],
            experiments=REVIEW.settings.experiments,
            code=CODE.hash_with_tests("review_mass"),
        script:
            "../scripts/review_mass.py"

    rule review_signal:
        input:
            **SOURCE_INPUTS,
            gates=lambda w: get_gates(SEARCH.data["closure"]),
            injected=lambda w: get_features({w.signal} & set(REVIEW.signals)),
        output:
            **{
                name: f"{OUT}/review/signals/{{signal}}/{name}.csv"
                for name in review_study.SIGNAL_TABLES
            },
        log:
            f"{OUT}/logs/review/signal-{{signal}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(SOURCE_MB),
            runtime=request_runtime(TRAINING_MINUTES * (REVIEW.settings.seeds + 5)),
        params:
            **SOURCE_PARAMS,
            hypothesis=list(REVIEW.hypotheses.values())[len(REVIEW.hypotheses) // 2],
            working_points=SEARCH.settings.working_points,
            seeds=REVIEW.settings.seeds,
            code=CODE.hash_with_tests("review_signal"),
        script:
            "../scripts/review_signal.py"

    rule fit_spurious_signal:
        input:
            **SOURCE_INPUTS,
            gates=lambda w: get_gates(SEARCH.data["closure"]),
        output:
            REVIEW.list_part_paths("spurious_signal"),
        log:
            f"{OUT}/logs/review/spurious_signal.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(SOURCE_MB),
            runtime=request_runtime(len(SEARCH.hypotheses) / 50 + len(REVIEW.hypotheses)),
        params:
            **SOURCE_PARAMS,
            centers=[hypothesis.center for hypothesis in REVIEW.hypotheses.values()],
            code=CODE.hash_script("review_spurious_signal"),
        script:
            "../scripts/review_spurious_signal.py"

    FITTED_SIGNALS = [name for name in REVIEW.signals if LIMITS and name in LIMITS.signals]

    rule review_fits:
        input:
            **SEARCH.list_inputs(REVIEW.stage),
            result=get_table(f"{REVIEW.stage}_result"),
            excesses=get_table(f"{REVIEW.stage}_excesses"),
            limits=[f"{OUT}/limits/signals/{signal}.json" for signal in FITTED_SIGNALS],
        output:
            **{name: REVIEW.list_part_paths(name)[0] for name in review_study.FIT_TABLES},
        log:
            f"{OUT}/logs/review/fits.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(SOURCE_MB),
            runtime=request_runtime(1 + len(FITTED_SIGNALS)),
        params:
            feature_set=SEARCH.feature_set,
            settings=SEARCH.test_settings,
            mixture=SEARCH.get_mixture(REVIEW.stage),
            signals=FITTED_SIGNALS,
            luminosity_uncertainty=LIMITS.settings.uncertainties.luminosity if LIMITS else 0,
            code=CODE.hash_script("review_fits", "iminuit"),
        script:
            "../scripts/review_fits.py"

    rule summarise_review:
        input:
            **{name: REVIEW.list_part_paths(name) for name in REVIEW.tables},
            blinding=get_blinding_status(REVIEW),
        output:
            **{
                name: get_reported_table(f"review_{name}", review_study.CATEGORY)
                for name in REVIEW.tables
            },
            review=get_reported_table("review", review_study.CATEGORY),
        log:
            f"{OUT}/logs/review/summary.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            tables=REVIEW.tables,
            source=REVIEW.source,
            description=SEARCH.get_origin_columns(REVIEW.stage) | {"is_blind": REVIEW.is_blind},
            code=CODE.hash_script("summarise_review"),
        script:
            "../scripts/summarise_review.py"

    rule review_page:
        input:
            table=get_table("review"),
            figures=[RUN.paths.get_figure(figure.name, "png") for figure in REVIEW.figures],
        output:
            f"{OUT}/review.html",
        log:
            f"{OUT}/logs/review/page.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            name=RUN.config.name,
            code=CODE.hash_script("review_page"),
        script:
            "../scripts/review_page.py"

    rule excess_cross_sections:
        input:
            excesses=get_table("search_excesses"),
            shards=get_features(SEARCH.data["search"]),
        output:
            get_reported_table("search_cross_sections", figures.SEARCH),
        log:
            f"{OUT}/logs/search/cross_sections.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            luminosity=LIMITS and LIMITS.settings.luminosity_fb,
            mass_range=SEARCH.get_mixture("search")["mass_range"],
            code=CODE.hash_script("excess_cross_sections"),
        script:
            "../scripts/excess_cross_sections.py"

    rule excess_particles:
        input:
            events=get_table("search_events"),
            jets=figures.list_jet_shards(SEARCH),
        output:
            get_reported_table("search_particles", figures.SEARCH),
        log:
            f"{OUT}/logs/search/particles.log",
        localrule: True
        conda:
            PYTHON_ENV
        params:
            code=CODE.hash_script("excess_particles"),
        script:
            "../scripts/excess_particles.py"
