description: >-
  Every method at two strengths on a fifth of CIFAR-10, with GCh's controls and its paper's seven
  corruptions.
dataset: cifar10
subset: {per_class: {train: 1000, test: 500}}
model: small_resnet
recipe: {epochs: 10, batch_size: 64, lr: 0.1, nesterov: true, warmup_epochs: 0.5, precision: mixed}
seeds: [0, 1, 2, 3, 4]
methods:
  - none
  - {name: none, label: label smoothing, recipe: {label_smoothing: 0.1}}
  # At one strength and stage, GCh and its controls inject the same energy. 0.1 is the paper's.
  - {name: gch, strengths: [0.1, 1]}
  - {name: gch, label: gch mid, strengths: [0.1, 1], stages: [mid]}
  - {name: gch, label: gch early, strengths: [0.1, 1], stages: [early]}
  - {name: gch, label: gch uncorrelated, strengths: [0.1, 1], options: {kernel: white}}
  - {name: gaussian_iid, strengths: [0.1, 1]}
  - {name: gaussian_correlated, strengths: [0.1, 1]}
  - {name: dropout, strengths: [0.1, 0.3]}
  - {name: dropblock, strengths: [0.1, 0.3]}
  - {name: salt_and_pepper, strengths: [0.02, 0.1]}
  # Active at test as well, as NoisyNN runs it, so that the audit has something to show.
  - {name: linear_transform, strengths: [0.1, 0.3], active: both}
  - {name: linear_transform_optimal, strengths: [0.3, 1]}
corruptions:
  names: [gaussian_noise, shot_noise, defocus_blur, glass_blur, motion_blur, pixelate, jpeg_compression]
  severities: [1, 3, 5]
  origin: generated
include: [cifar10_weak, cifar10_strong]
