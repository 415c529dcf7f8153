description: ImageNet-C, the released corruptions of ImageNet's validation images, at 224 px.
credit: Hendrycks and Dietterich 2019, from ImageNet (Russakovsky et al. 2015).
licence: not established; see its Zenodo record. The images are ImageNet's
corrupted: true
# An estimate. By their sizes the archives are compressed, so each is unpacked into the cache.
prepared_bytes: 56000000000
classes: imagenet_classes.txt
counts: {test: 50000}
# MD5 sums as torch-uncertainty gives them; no SHA-256 is published. The sizes are second-hand.
# extra.tar holds four further corruptions that no metric uses.
files:
  - name: noise.tar
    url: https://zenodo.org/record/2235448/files/noise.tar
    bytes: 22565673785
    md5: e80562d7f6c3f8834afb1ecf27252745
  - name: blur.tar
    url: https://zenodo.org/record/2235448/files/blur.tar
    bytes: 7112704951
    md5: 2d8e81fdd8e07fef67b9334fa635e45c
  - name: weather.tar
    url: https://zenodo.org/record/2235448/files/weather.tar
    bytes: 12797438995
    md5: 33ffea4db4d93fe4a428c40a6ce0c25d
  - name: digital.tar
    url: https://zenodo.org/record/2235448/files/digital.tar
    bytes: 7757510705
    md5: 89157860d7b10d5797849337ca2e5c03
