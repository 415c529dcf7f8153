executor: slurm
jobs: 100
# Each try goes on from the last one's checkpoint, so a run may outlast five time limits.
retries: 5
# For a record to show up through a network file system.
latency-wait: 60
# Tells a dry run or a report, which have no executor, to plan for the cluster's devices.
resources:
  on_cluster: 1

# As in the default profile.
keep-going: true
scheduler: greedy
nolock: true
max-jobs-per-timespan: 1000000/1s
