# Each setting is from section 4.4 of NoisyNN's supplement, unless it is marked as our choice.
# Where the paper is silent, we choose what TVT's code does.
description: NoisyNN's Table 7. ViT-B and TVT on Office-Home, with and without the linear transform.
include: noisynn_table7_cnn
dataset: office_home
model: vit_base_patch16_224.orig_in21k  # our choice: the paper says only "ImageNet"
pretrained: true
recipe:
  optimizer: sgd
  momentum: 0.9
  lr: 0.05
  warmup_steps: 500
  batch_size: 32  # which we take to be of each domain
  # Our choices:
  steps: 5000
  schedule: cosine
  backbone_lr_scale: 0.1
  weight_decay: 0
  clip_grad_norm: 1
  image_size: 256
  squash: true
  crop: resize_crop
  test_crop: 1
seeds: [0, 1, 2]  # our choice
methods:
  - none
  # The authors' code tests with the noise on, in class-sorted batches of 16. Each image is scored
  # alone for the ranking, and the audit gives the value under their batches beside it.
  - {name: linear_transform, strengths: 0.3, stages: late, active: both}
evaluation: {batch_size: 16}
adaptation:
  algorithms: [source_only, tvt]
  tasks: all
