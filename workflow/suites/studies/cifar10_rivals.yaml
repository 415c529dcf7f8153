# A close look at a few rows, five of them those of cifar10_tuned, whose runs it shares. There, a row
# stops once it differs from the baseline, which is too early to tell two methods apart.
# Fixed after that study's search and while its seeds ran. The metric and the margins are the same.
#   1. Does GCh beat dropout? DropBlock? Its own uncorrelated version?
#   2. Does it add anything to R-Drop, which had the best validation NLL of all methods?
#   3. Is the gain of that study's `rescale` control the gain of the weight decay that it chose?
description: Does GCh beat its rivals on 5,000 CIFAR-10 images, or add anything to the best of them?
extends: cifar10_tuned
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
methods:
  - gch
  - {name: gch, label: gch uncorrelated, options: {kernel: white}}
  - dropout
  - dropblock
  - rdrop
  # R-Drop keeps its winning setting, so the whole budget goes to GCh's.
  - label: rdrop with gch
    combine: [{name: rdrop, strengths: 0.12, stages: early+mid+late}, {name: gch}]
  - {name: none, label: more decay, recipe: {weight_decay: 0.004}}
