description: Oxford-IIIT Pets, 37 breeds of cats and dogs.
credit: Parkhi, Vedaldi, Zisserman and Jawahar 2012.
licence: CC BY-SA 4.0; each image's copyright stays with its owner
prepared_bytes: 900000000
counts: {train: 3680, test: 3669}
# Addresses, sizes and checksums as TensorFlow Datasets gives them; the mirrors are torchvision's.
files:
  - name: images.tar.gz
    url: https://thor.robots.ox.ac.uk/~vgg/data/pets/images.tar.gz
    mirrors: [https://www.robots.ox.ac.uk/~vgg/data/pets/data/images.tar.gz]
    bytes: 791918971
    sha256: 67195c5e1c01f1ab5f9b6a5d22b8c27a580d896ece458917e61d459337fa318d
  - name: annotations.tar.gz
    url: https://thor.robots.ox.ac.uk/~vgg/data/pets/annotations.tar.gz
    mirrors: [https://www.robots.ox.ac.uk/~vgg/data/pets/data/annotations.tar.gz]
    bytes: 19173078
    sha256: 52425fb6de5c424942b7626b428656fcbd798db970a937df61750c0f1d358e91
