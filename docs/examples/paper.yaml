description: Does jittering feature statistics help, beside the usual regularisers?
dataset: cifar10
subset: {per_class: {train: 500}}
model: cifar_fast
recipe: {epochs: 24, batch_size: 100, nesterov: true, warmup_epochs: 2}
tune: {budget: 8}
seeds: {up_to: 16}
methods:
  - style_jitter
  - dropout
  - mixup
  - mixstyle
  - {label: style_jitter + mixup, combine: [style_jitter, mixup]}
  - {name: none, label: ensemble, ensemble: 2}
corruptions: {severities: 3}
ood_tests: [cifar100]
