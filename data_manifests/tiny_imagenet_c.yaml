description: >-
  Tiny-ImageNet-C, the released corruptions for Tiny ImageNet. Its authors cut its photos anew, so
  they are not those of the clean test set (github.com/hendrycks/robustness/issues/39).
credit: Hendrycks and Dietterich 2019, from Tiny ImageNet.
licence: not established; see its Zenodo record. The images are ImageNet's
corrupted: true
prepared_bytes: 9300000000
counts: {test: 10000}
# No checksum was found for the authors' own record (2536630). This is the record that
# torch-uncertainty uses, with its MD5 sum. The size is second-hand.
files:
  - name: Tiny-ImageNet-C.tar
    url: https://zenodo.org/record/8206060/files/Tiny-ImageNet-C.tar
    bytes: 1794775040
    md5: f9c9a9dbdc11469f0b850190f7ad8be1
