"""Scan each channel of one group."""

from kitchensink.runtime.job import run_job
from kitchensink.search.channels.results import ChannelScanResult
from kitchensink.studies.channels.jobs import load_scanner

with run_job(globals()) as snakemake:
    scanner, channels = load_scanner(snakemake)
    outcomes = {name: scanner.scan_channel(name, channel) for name, channel in channels.items()}
    ChannelScanResult(outcomes).save(snakemake.output[0])
