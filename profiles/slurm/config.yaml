# Rules state their own memory and time, and double both on each retry.
# Add your site's settings on the command line, or in a copy of this folder:
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 200
retries: 2
keep-going: true
latency-wait: 60
