# Snakemake applies this profile to every run, so it holds only what is right everywhere.
# `code` is left out of the triggers: it goes by file times, and each rule hashes its code instead.
# `params` compares the records in results/<name>/provenance, so it needs no .snakemake/.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
# Nearly every job takes one core, so there is nothing for the slower default scheduler to optimise.
scheduler: greedy
