# Fixed before the first run. docs/findings.md has the answer.
#   Srivastava et al. (2014, Table 9) report an error of 1.62% with weight decay, and 1.25% with
#   dropout as well. Is dropout `better` in Top-1 here, and does our interval hold their 0.37 points?
description: Does dropout lower an MLP's error on MNIST as much as its paper reports?
dataset: mnist
model: mnist_mlp.py:build
# The network and the rates of dropout are the paper's. The recipe is an ordinary one, and not tuned.
recipe:
  epochs: 30
  batch_size: 128
  lr: 0.1
  nesterov: true
  weight_decay: 0.0001
  warmup_epochs: 1
  crop: none
  normalize: {mean: [0, 0, 0], std: [1, 1, 1]}  # so that a dropped pixel is black
  checkpoint: last
seeds: [0, 1, 2, 3]
margin: {top1: 0.001}
methods:
  - label: dropout
    combine:
      - {name: dropout, strengths: 0.5, stages: relu1+relu2+relu3}
      - {name: dropout, strengths: 0.2, stages: flatten}
