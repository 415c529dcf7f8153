description: CIFAR-10-C, the released corruptions of CIFAR-10's test set.
credit: Hendrycks and Dietterich 2019, from CIFAR-10 (Krizhevsky 2009).
licence: not established; see its Zenodo record
corrupted: true
prepared_bytes: 2400000000
classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
counts: {test: 10000}
# Size and checksum as TensorFlow Datasets gives them. The mirror is torch-uncertainty's.
files:
  - name: CIFAR-10-C.tar
    url: https://zenodo.org/record/2535967/files/CIFAR-10-C.tar
    mirrors: [https://huggingface.co/datasets/torch-uncertainty/CIFAR-C/resolve/main/CIFAR-10-C.tar]
    bytes: 2918471680
    sha256: c72763e101c723b7c507b96205f7e938912a5d587376173b825850cf3cb876a7
