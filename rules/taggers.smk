TAGGER_SAMPLES = RUN.dijet.list_by_role("background", "signal")


rule jet_taggers:
    """Train the weights that ship with the package; `make jet-taggers` also installs them."""
    input:
        get_features(TAGGER_SAMPLES),
    output:
        f"{OUT}/jet_taggers.npz",
    log:
        f"{OUT}/logs/jet_taggers.log",
    conda:
        PYTHON_ENV
    resources:
        mem_mb=request_memory(2000),
        runtime=request_runtime(20),
    params:
        background=get_features(RUN.dijet.list_by_role("background")),
        classes=get_features_by_label(RUN.dijet.list_by_role("signal")),
        seed=RUN.config.seed,
        code=CODE.hash_script("train_jet_taggers"),
    script:
        "../scripts/train_jet_taggers.py"
