description: Adaptation from MNIST to the UCI optical digits, with and without noise.
dataset: digits
model: small_resnet
recipe: {steps: 150, batch_size: 32, lr: 0.05, nesterov: true, warmup_steps: 15}
seeds: [0, 1, 2]
methods: [none, gch]
adaptation:
  algorithms: [source_only, bnm]
  tasks: [[mnist, optdigits]]
