"""Write the seeded cards of one simulation shard."""

from kitchensink._utils.atomic import write_text
from kitchensink.runtime.job import run_job
from kitchensink.simulation.invisibles import build_invisibles_card

with run_job(globals()) as snakemake:
    cards = snakemake.params.cards
    write_text(snakemake.output.pythia, cards["pythia"])
    write_text(snakemake.output.detector, cards["detector"] + build_invisibles_card())
