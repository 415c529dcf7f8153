# It needs GPUs, and has not been run.
description: Which methods help a ResNet-18 that is trained on CIFAR in the standard way?
matrix: {dataset: [cifar10, cifar100]}
model: cifar_resnet18
recipe: {epochs: 200, batch_size: 128, lr: 0.1, nesterov: true, weight_decay: 0.0005}
tune:
  budget: 8
  recipe: {lr: [0.03, 0.1, 0.3], weight_decay: [0.0001, 0.0005, 0.002]}
seeds: {up_to: 16}
margin: {top1: 0.005, nll_scaled: 0.01}  # the main metric is NLL after temperature scaling
methods:
  - {name: none, label: label smoothing, recipe: {label_smoothing: 0.1}}
  - {name: none, label: ensemble, ensemble: 4}
  - cutmix
  - cutout
  - dropblock
  - dropconnect
  - dropout
  - dsu
  - gaussian_correlated
  - gaussian_dropout
  - gaussian_iid
  - gch
  - linear_transform
  - linear_transform_optimal
  - manifold_mixup
  - mixstyle
  - mixup
  - noisy_feature_mixup
  - patch_gaussian
  - pixel_noise
  - rdrop
  - salt_and_pepper
  - sam
  - spatial_dropout
  - stochastic_depth
  - weight_noise
corruptions: all
