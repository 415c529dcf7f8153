# The paper's "controlled" protocol, which Tables 5 to 10 share.
description: GCh Table 1. The gate and four controls after layer4 of a ResNet-50, on ImageNet.
dataset: imagenet
model: resnet50.tv_in1k  # trained from scratch: the tag only chooses the preprocessing
recipe:
  optimizer: sgd
  momentum: 0.9
  weight_decay: 1.0e-4
  # Our choice: the paper says only that this protocol is shorter than 270 epochs.
  epochs: 90
  batch_size: 256
  lr: 0.1
  schedule: cosine
  warmup_epochs: 5
  image_size: 224
  crop: random_resized
  flip: true
  checkpoint: nll  # the paper's rule, where noisebench's default is nll_scaled
seeds: [0, 1, 2]
# One mask or field for all channels (Appendix D.1). The table prints Dropout's 0.1 as 0.
# Our choice: beta = 1 in the gate, and DropBlock's block size.
methods:
  - none
  - {name: dropout, strengths: [0.1], options: {per_channel: false}}
  - {name: dropblock, strengths: [0.1], options: {per_channel: false, block_size: 3}}
  - {name: gaussian_iid, strengths: [0.1], options: {per_channel: false, scale: matched}}
  - {name: gaussian_correlated, strengths: [0.1], options: {per_channel: false, scale: matched}}
  - {name: gch, strengths: [0.1]}
