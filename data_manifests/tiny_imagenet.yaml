description: Tiny ImageNet, 200 classes at 64 px. Its validation images are the test set.
credit: Stanford CS231n, from ImageNet (Russakovsky et al. 2015).
licence: none stated; the images are ImageNet's
prepared_bytes: 1400000000
thumbnail_side: 64
counts: {train: 100000, test: 10000}
corruptions: tiny_imagenet_c
mask_logits: true
# Size and checksum as TensorFlow Datasets gives them.
files:
  - name: tiny-imagenet-200.zip
    url: http://cs231n.stanford.edu/tiny-imagenet-200.zip
    bytes: 248100043
    sha256: 6198c8ae015e2b3e007c7841da39ec069199b9aa3bfa943a462022fe5e43c821
