description: Seven algorithms adapt a ResNet-18 from PACS photos to cartoons, at a CPU's scale.
include: pacs_algorithms_vit
dataset: pacs
# The published entries come from a copy with 80 images a class, shrunk to 128 px.
# `subset` cannot name those: from the whole of PACS it draws as many, but others.
subset: {per_class: {photo: 80, cartoon: 80}}
model: resnet18.tv_in1k
pretrained: true
# The optimiser that DANN, CDAN, BNM and SHOT were published with. Target accuracy chose nothing.
recipe:
  steps: 150
  batch_size: 16
  lr: 0.01
  backbone_lr_scale: 0.1
  nesterov: true
  weight_decay: 0.001
  schedule: inverse
  image_size: 96
  squash: true
  crop: resize_crop
  precision: mixed
seeds: [0]
methods:
  - none
  # Where NoisyNN's CNN code has it. It stays on at test, so that the audit shows what that adds.
  - {name: linear_transform, strengths: 0.3, stages: last_block, active: both}
evaluation: {batch_size: 16}
adaptation:
  algorithms: [source_only, dann, cdan, minent, bnm, safn, shot]
  tasks: [[photo, cartoon]]
