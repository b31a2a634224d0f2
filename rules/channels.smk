from types import SimpleNamespace

from kitchensink.planning.search import limits_study
from kitchensink.planning.search.channel_study import CHANNEL_TABLES, LIMIT_TABLES

CHANNELS = RUN.channels


if CHANNELS:

    rule check_channels:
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
            mem_mb=request_memory(estimate_channel_mb(None)),
            runtime=request_runtime(10),
        params:
            channels=CHANNELS.channels,
            settings=CHANNELS.scanner_settings,
            mixture=get_search_mixture,
            code=CODE.hash_script("check_channels"),
        script:
            "../scripts/check_channels.py"

    rule scan_channels:
        input:
            unpack(get_search_inputs),
        output:
            f"{OUT}/{{stage}}/channels/{{group}}.npz",
        log:
            f"{OUT}/logs/{{stage}}/channels-{{group}}.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(estimate_channel_mb(None)),
            runtime=request_runtime(
                lambda w: len(CHANNELS.groups[w.group])
                * (5 + DIJET_SHARDS.count_events(CHANNELS.data[w.stage]) / 50_000)
            ),
        params:
            channels=lambda w: CHANNELS.groups[w.group],
            settings=CHANNELS.scanner_settings,
            mixture=get_search_mixture,
            code=CODE.hash_with_tests("scan_channels"),
        script:
            "../scripts/scan_channels.py"

    rule summarise_channels:
        input:
            groups=[f"{OUT}/{{stage}}/channels/{group}.npz" for group in CHANNELS.groups],
            checked=rules.check_channels.output,
            blinding=get_blinding_status,
        output:
            **{
                name: get_reported_table(f"{{stage}}_{name}", figures.SEARCH, f"search_{name}")
                for name in [*targets.SEARCH_TABLES, *CHANNEL_TABLES]
            },
            archive=f"{OUT}/{{stage}}/channels.npz",
        log:
            f"{OUT}/logs/{{stage}}/summary.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(800 + 10 * len(CHANNELS.channels)),
            runtime=request_runtime(),
        params:
            names=list(CHANNELS.channels),
            description=lambda w: CHANNELS.get_origin_columns(w.stage),
            code=CODE.hash_script("summarise_channels"),
        script:
            "../scripts/summarise_channels.py"


if CHANNELS and CHANNELS.limits:
    LIMITED = SimpleNamespace(stage=CHANNELS.limit_stage)

    rule compute_channel_limits:
        input:
            unpack(lambda w: get_search_inputs(LIMITED)),
            archive=f"{OUT}/{LIMITED.stage}/channels.npz",
            blinding=get_blinding_status(LIMITED),
        output:
            **{name: get_reported_table(name, limits_study.CATEGORY) for name in LIMIT_TABLES},
        log:
            f"{OUT}/logs/limits/channels.log",
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(estimate_channel_mb(LIMITED.stage)),
            runtime=request_runtime(10 + len(CHANNELS.channels)),
        params:
            channels={},
            has_named_channels=CHANNELS.has_named_channels,
            settings=CHANNELS.scanner_settings,
            mixture=CHANNELS.get_mixture(LIMITED.stage),
            widths=CHANNELS.limits.widths,
            luminosity=CHANNELS.limits.luminosity_fb,
            luminosity_uncertainty=CHANNELS.limits.uncertainties.luminosity,
            description=CHANNELS.get_origin_columns(LIMITED.stage),
            code=CODE.hash_script("compute_channel_limits"),
        script:
            "../scripts/compute_channel_limits.py"


if CHANNELS and CHANNELS.data["search"]:

    rule check_blind_channels:
        input:
            **CHANNELS.list_inputs("search"),
        output:
            get_reported_table("blind_checks", figures.SEARCH),
        log:
            f"{OUT}/logs/blind_checks.log",
        priority: CHECK_PRIORITY
        conda:
            PYTHON_ENV
        resources:
            mem_mb=request_memory(estimate_channel_mb("search")),
            runtime=request_runtime(10),
        params:
            channels=CHANNELS.channels,
            settings=CHANNELS.scanner_settings,
            mixture=CHANNELS.get_mixture("search"),
            earlier_searches=GATES.list_seen_searches(),
            seen=UntrackedParam(paths=GATES.list_seen_paths()),
            code=CODE.hash_script("check_blind_channels"),
        script:
            "../scripts/check_blind_channels.py"
