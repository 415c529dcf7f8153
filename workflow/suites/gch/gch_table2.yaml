description: GCh Table 2. The gate in a Swin-T trained on ImageNet with Swin's full recipe.
dataset: imagenet
model: swin_tiny_patch4_window7_224.ms_in1k  # trained from scratch: the tag only chooses the preprocessing
# The paper says "full recipe" and gives no values. Our choice: those of Liu et al. (2021).
recipe:
  epochs: 300
  batch_size: 1024
  accumulate: 8
  optimizer: adamw
  lr: 1.0e-3
  weight_decay: 0.05
  decay_norms_and_biases: false
  clip_grad_norm: 5
  schedule: cosine
  warmup_epochs: 20
  min_lr: 1.0e-5
  image_size: 224
  crop: random_resized
  flip: true
  checkpoint: nll  # the paper's rule, where noisebench's default is nll_scaled
  test_crop: 0.875
  rand_augment: rand-m9-mstd0.5-inc1
  mixup: 0.8
  cutmix: 1.0
  random_erasing: 0.25
  drop_path: 0.2
  label_smoothing: 0.1
seeds: [0, 1, 2]  # our choice: the paper has one run
methods:
  - none
  - {name: gch, strengths: [0.1], stages: [late]}  # our choice: the strength and stage of Table 1
