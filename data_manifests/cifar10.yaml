description: CIFAR-10, 10 classes at 32 px.
credit: Krizhevsky 2009.
licence: none stated
prepared_bytes: 380000000
classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
thumbnail_side: 32
counts: {train: 50000, test: 10000}
corruptions: cifar10_c
# Sizes and checksums as TensorFlow Datasets (binary) and Hugging Face (Python) give them.
files:
  - name: cifar-10-binary.tar.gz
    url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    bytes: 170052171
    sha256: c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
other_files:
  - name: cifar-10-python.tar.gz
    bytes: 170498071
    sha256: 6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce
