# Fixed before the first run, with the margins and the limit of seeds. docs/findings.md answers them.
#   1. Which methods lower scaled NLL, the main metric, against a tuned baseline? At what cost?
#   2. Which raise Top-1, help under corruption, or help to tell CIFAR-100 from CIFAR-10?
#   3. Does GCh beat no noise, dropout, DropBlock, and its own uncorrelated version?
#   4. Does the linear transform gain anything when each image is scored alone?
description: Which methods help a small ResNet on 5,000 CIFAR-10 images, when all are tuned alike?
dataset: cifar10
# With the usual 500 validation images, chance would choose between close settings.
subset: {per_class: {train: 500, validation: 500}}
model: small_resnet
# Chosen on the baseline's validation images, where 10 epochs, shifts and a rate of 0.07 did worse.
recipe:
  epochs: 20
  batch_size: 100
  lr: 0.2
  nesterov: true
  warmup_epochs: 1
  crop: none
  checkpoint: last
# Under batch normalisation the rate and the decay act mostly through their product, so one is searched.
tune:
  budget: 8
  baseline_seeds: 1  # as every other row. docs/findings.md shows what that costs.
  recipe: {weight_decay: [0.000125, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016]}
seeds: {up_to: 24}
margin: {nll_scaled: 0.02, top1: 0.01}  # about 2% of the baseline's values
methods:
  - {name: none, label: ensemble, ensemble: 4}
  - {name: none, label: label smoothing, recipe: {label_smoothing: 0.1}}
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
  - {name: gch, label: gch uncorrelated, options: {kernel: white}}
  - {name: linear_transform, active: both}  # on at test, as their paper has it
  - {name: linear_transform_optimal, active: both}
  - manifold_mixup
  - mixstyle
  - mixup
  - noisy_feature_mixup
  - patch_gaussian
  - pixel_noise
  - rdrop
  - rescale  # a control, which injects no noise
  - salt_and_pepper
  - sam
  - spatial_dropout
  - stochastic_depth
  - weight_noise
# One of each family, and two of the digital ones. All 15 would add a fifth to the study's time.
corruptions:
  names: [shot_noise, defocus_blur, snow, contrast, jpeg_compression]
  severities: 3
ood_tests: [cifar100]
