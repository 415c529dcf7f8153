description: CIFAR-100, 100 classes at 32 px.
credit: Krizhevsky 2009.
licence: none stated
prepared_bytes: 380000000
classes: cifar100_classes.txt
thumbnail_side: 32
counts: {train: 50000, test: 10000}
corruptions: cifar100_c
# Sizes and checksums as TensorFlow Datasets (binary) and Hugging Face (Python) give them.
files:
  - name: cifar-100-binary.tar.gz
    url: https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz
    bytes: 168513733
    sha256: 58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec
other_files:
  - name: cifar-100-python.tar.gz
    bytes: 169001437
    sha256: 85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7
