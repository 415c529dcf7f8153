description: MNIST, 10 handwritten digits at 28 px, grey.
credit: LeCun, Cortes and Burges.
licence: CC BY-SA 3.0
prepared_bytes: 170000000
classes: ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]
thumbnail_side: 28
counts: {train: 60000, test: 10000}
flip: false
# Addresses and checksums as torchvision gives them.
files:
  - name: train-images-idx3-ubyte.gz
    url: https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz
    md5: f68b3c2dcbeaaa9fbdd348bbdeb94873
  - name: train-labels-idx1-ubyte.gz
    url: https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz
    md5: d53e105ee54ea40749a09fcbcd1e9432
  - name: t10k-images-idx3-ubyte.gz
    url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz
    md5: 9fb629c4189551a2d022fa330f9573f3
  - name: t10k-labels-idx1-ubyte.gz
    url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz
    md5: ec29112dd5afa0611ce80d1b7f02629c
