description: >-
  Fashion-MNIST with few enough training images to overfit in seconds, 28 px grey. Of each class,
  the first 100 training images train, the next 100 validate, and the first 400 test images test.
credit: Xiao, Rasul and Vollgraf 2017, Zalando SE. Cut from Debian's dataset-fashion-mnist by cut_embedded.py.
licence: MIT (see fashion_mnist_small.LICENSE)
path: fashion_mnist_1k
prepared_bytes: 15000000
classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
counts: {train: 1000, validation: 1000, test: 4000}
files:
  - name: train-images-idx3-ubyte.gz
    bytes: 433351
    sha256: bdeb20c1ba5813e09364b2754870c310c13d51ade39c97c564b8ced31c033dc5
  - name: train-labels-idx1-ubyte.gz
    bytes: 522
    sha256: dac7779a35c39341a44ec07f31ea6bd5c317a6682e0e59a1a04613a681616f31
  - name: validation-images-idx3-ubyte.gz
    bytes: 433837
    sha256: 3357882e8e5606904d96b588a154f8438ba8facb8a112f4a46c7eec4651c341f
  - name: validation-labels-idx1-ubyte.gz
    bytes: 521
    sha256: 789449c38dea3344a5e4b6aea1c65c0f3646a0b605eb534096c6bca8db744332
  - name: t10k-images-idx3-ubyte.gz
    bytes: 1749027
    sha256: 4211f618ab9a0d5d9dc6aa35ef5abd21d97662c103bdae2ab9870678baf565f5
  - name: t10k-labels-idx1-ubyte.gz
    bytes: 2050
    sha256: d0a2802e42d23ccc76d425d380561159f5ba779279e1211affc662f40a7e5c8a
