description: Fashion-MNIST, 10 classes of clothing at 28 px, grey.
credit: Xiao, Rasul and Vollgraf 2017, Zalando SE.
licence: MIT
prepared_bytes: 170000000
classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
thumbnail_side: 28
counts: {train: 60000, test: 10000}
# Sizes and checksums as TensorFlow Datasets gives them.
files:
  - name: train-images-idx3-ubyte.gz
    url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz
    bytes: 26421880
    sha256: 3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84
  - name: train-labels-idx1-ubyte.gz
    url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz
    bytes: 29515
    sha256: a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845
  - name: t10k-images-idx3-ubyte.gz
    url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz
    bytes: 4422102
    sha256: 346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073
  - name: t10k-labels-idx1-ubyte.gz
    url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz
    bytes: 5148
    sha256: 67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5
# Debian's dataset-fashion-mnist compresses the same content anew. MD5 sums from that package.
other_files:
  - name: t10k-images-idx3-ubyte.gz
    md5: f78720b4224f21cce2f2ccf2d7a94c9a
  - name: t10k-labels-idx1-ubyte.gz
    md5: 0d30e22e447f3c33dab9ed536400ac01
  - name: train-images-idx3-ubyte.gz
    md5: cf8536b0aa1a6ac5fa3f23001093305c
  - name: train-labels-idx1-ubyte.gz
    md5: 10bea18fdb374794d4bb42e356e600c9
