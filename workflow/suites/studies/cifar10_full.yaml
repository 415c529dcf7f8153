# Fixed before the first run, with the margins and the seeds. docs/findings.md answers them.
#   1. Do the gains in scaled NLL, the main metric, of cifar10_tuned remain with nine times the
#      images and ordinary augmentation?
#   2. Does GCh differ from its two controls, which inject the same energy at the same sites?
description: Does GCh still help when a network is trained on all of CIFAR-10, with augmentation?
dataset: cifar10
model: cifar_fast
recipe:
  epochs: 11
  lr: 0.25
  momentum: 0.85
  nesterov: true
  weight_decay: 0.001
  warmup_epochs: 2
  checkpoint: last
seeds: [0, 1, 2, 3]
margin: {nll_scaled: 0.01, top1: 0.005}
# GCh and R-Drop, its best rival on validation data, keep the settings that won in cifar10_tuned.
# A search of the same budget would triple this study's time.
methods:
  - {name: gch, strengths: 0.51, stages: early+mid+late}
  - {name: gch, label: gch uncorrelated, strengths: 0.51, stages: early+mid+late, options: {kernel: white}}
  - {name: gaussian_iid, strengths: 0.51, stages: early+mid+late}
  - {name: rdrop, strengths: 0.12, stages: early+mid+late}
corruptions:  # those of cifar10_tuned
  names: [shot_noise, defocus_blur, snow, contrast, jpeg_compression]
  severities: 3
  origin: generated
ood_tests: [cifar100]
