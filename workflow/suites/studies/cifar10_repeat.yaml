# An independent repeat of cifar10_tuned, with its questions, metric and margins, and one more question:
#   5. Is the control `rescale` still better, once the baseline chooses its recipe on eight seeds?
# Fixed after that study's results, and before the first run of this one. The limit of seeds follows from
# the spread there: in a simulation, 24 seeds settled about 20 of the 28 rows, and 48 about 25.
description: Which methods help a small ResNet on 5,000 CIFAR-10 images, on fresh seeds and after a new search?
extends: cifar10_tuned
tune:
  budget: 8
  seeds: [2000]
  baseline_seeds: 8
  recipe: {weight_decay: [0.000125, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016]}
seeds: {up_to: 48, start: 100}
