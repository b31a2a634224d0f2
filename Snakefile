import time

from snakemake.utils import min_version

from kitchensink.planning.startup import prepare_results, print_results, start_run

min_version("9.27")


report: "report/workflow.rst"


# Only without a config of the user's, which would otherwise be merged into the demo's.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/config.yaml"


START_TIME = time.time()
RUN = start_run(config, workflow)


include: "rules/common.smk"


onstart:
    prepare_results(RUN, workflow)


onsuccess:
    print_results(RUN, START_TIME)


wildcard_constraints:
    **dict.fromkeys(["sample", "shard", "signal", "feature_set", "template"], "[^/]+"),
    **dict.fromkeys(["dataset", "detector", "block", "setting", "simulation"], "[^/]+"),
    stage="search|closure|validation",


rule all:
    default_target: True
    input:
        f"{OUT}/report.html",


include: "rules/data.smk"
include: "rules/simulation.smk"
include: "rules/features.smk"
include: "rules/weak.smk"
include: "rules/outliers.smk"
include: "rules/search.smk"
include: "rules/taggers.smk"
include: "rules/blinding.smk"
include: "rules/limits.smk"
include: "rules/reach.smk"
include: "rules/channels.smk"
include: "rules/review.smk"
include: "rules/report.smk"
