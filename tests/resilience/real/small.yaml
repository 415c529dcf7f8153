description: The suite tour, shrunk to two runs.
extends: tour
subset: {per_class: {train: 40, test: 10}}
recipe: {epochs: 1}
seeds: [0]
methods: [none, gch]
corruptions: {names: [fog], severities: [3]}
