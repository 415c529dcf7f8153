description: Two runs of a few seconds.
dataset: fashion_mnist_small
subset: {per_class: {train: 40, test: 10}}
recipe: {epochs: 1, batch_size: 64}
seeds: [0]
methods: [none, gch]
corruptions: {names: [fog], severities: [3]}
