cores: all
retries: 2
keep-going: true
# The default solves an integer program for every scheduling step.
scheduler: greedy
# The workflow takes a lock of its own, which a killed process gives up.
nolock: true
# No limit, unless you give one.
max-jobs-per-timespan: 1000000/1s
