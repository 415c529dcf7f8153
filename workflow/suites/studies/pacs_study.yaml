description: Does the linear transform help a ResNet-18 to adapt between the domains of PACS?
extends: pacs_algorithms
# As in pacs_algorithms, these are not the images of the published entry.
subset: {per_class: {art_painting: 80, cartoon: 80, photo: 80, sketch: 80}}
seeds: [0, 1, 2]
adaptation:
  algorithms: [source_only, bnm]
  tasks: all
