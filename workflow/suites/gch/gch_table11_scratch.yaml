description: GCh Table 11. A ResNet-18 trained on Pets from scratch, as the paper describes it.
dataset: pets
model: resnet18.tv_in1k
pretrained: false
recipe:
  epochs: 40
  optimizer: adam
  lr: 1.0e-3
  image_size: 224
  # Our choice: the paper gives none of these.
  batch_size: 64
  weight_decay: 0
  schedule: cosine
  crop: random_resized
  flip: true
  checkpoint: nll  # the paper's rule, where noisebench's default is nll_scaled
seeds: [0, 1, 2]
# One mask for all channels (Appendix D.1). Our choice: beta = 1, and DropBlock's block size.
methods:
  - none
  - {name: dropout, strengths: [0.1], options: {per_channel: false}}
  - {name: dropblock, strengths: [0.1], options: {per_channel: false, block_size: 3}}
  - {name: gch, strengths: [0.1]}
