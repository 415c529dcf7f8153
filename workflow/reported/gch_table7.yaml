tables:
  - paper: Gaussian Chaos Noise
    table: Table 7
    note: >-
      Each value is a mean over seven corruptions of ImageNet-C and five severities. The paper
      prints Dropout's strength as 0. Its text gives 0.1.
    shared:
      strength: 0.1
      stage: late
      corruption: [defocus_blur, gaussian_noise, glass_blur, jpeg_compression, motion_blur, pixelate, shot_noise]
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows:
      - {name: None, label: none, values: [0.382, 3.400, 0.105], sd: [0.003, 0.030, 0.002]}
      - {name: Dropout, label: dropout, values: [0.384, 3.317, 0.084], sd: [0.003, 0.020, 0.001]}
      - {name: DropBlock, label: dropblock,
         values: [0.390, 3.300, 0.093], sd: [0.009, 0.100, 0.004]}
      - {name: IID Gaussian, label: gaussian_iid,
         values: [0.388, 3.316, 0.096], sd: [0.003, 0.044, 0.006]}
      - {name: Corr. Gaussian, label: gaussian_correlated,
         values: [0.386, 3.340, 0.103], sd: [0.002, 0.028, 0.010]}
      - {name: GCh, label: gch, values: [0.383, 3.287, 0.056], sd: [0.005, 0.064, 0.005]}
