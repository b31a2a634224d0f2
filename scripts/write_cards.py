"""Write the seeded cards of one simulation shard."""

from kitchensink._utils.atomic import write_text
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    for name, text in snakemake.params.cards.items():
        write_text(snakemake.output[name], text)
