# Copy this folder and add your site's account and partition; see docs/clusters.md.
executor: slurm
jobs: 100
retries: 2  # each retry doubles a job's memory and time, and keeps its finished cells
latency-wait: 60
scheduler: greedy
slurm-status-command: squeue  # works with or without an accounting database
slurm-init-seconds-before-status-checks: 10
