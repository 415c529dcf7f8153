description: Nine methods, untuned, on 6,000 Fashion-MNIST images. It trains too briefly to rank them.
dataset: fashion_mnist_small
model: small_resnet
recipe: {epochs: 3, batch_size: 64, lr: 0.1, nesterov: true, warmup_epochs: 0.5, crop: none}
seeds: [0, 1, 2]
methods:
  - none
  - dropout
  - dropblock
  - gaussian_iid
  - gaussian_correlated
  - {name: gch, strengths: [0.1, 1, 4]}
  - {name: gch, stages: [early, mid]}
  - {name: linear_transform, active: both}
  - linear_transform_optimal
  - salt_and_pepper
corruptions: {severities: [1, 3, 5]}
include: [tour_adaptation]
