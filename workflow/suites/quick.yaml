description: Does noise help a small network that overfits 1,000 Fashion-MNIST images?
dataset: fashion_mnist_1k
model: small_resnet
# Chosen on validation data, so that the baseline fits its training images in a few seconds.
recipe:
  epochs: 16
  batch_size: 50
  lr: 0.3
  nesterov: true
  warmup_epochs: 1
  crop: none
  flip: false
  checkpoint: last  # validating every epoch takes a fifth longer, and picked the last one too
# Weight decay is the baseline's own defence against overfitting.
tune: {budget: 3, recipe: {weight_decay: [0.001, 0.005, 0.025]}}
seeds: {up_to: 8}
methods:
  - {name: dropout, stages: early+mid+late}  # at one stage, its three tries are three strengths
  - dropblock
  - gch
  - {name: linear_transform, active: both}  # on at test, as its paper has it
corruptions: {names: [gaussian_noise, contrast], severities: 3}
include: [quick_adaptation]
