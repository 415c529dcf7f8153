tables:
  - paper: Gaussian Chaos Noise
    table: Table 8
    note: >-
      Each value is a mean over seven corruptions of ImageNet-C and five severities.
    shared:
      label: gch
      strength: 0.1
      corruption: [defocus_blur, gaussian_noise, glass_blur, jpeg_compression, motion_blur, pixelate, shot_noise]
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows:
      - {name: early, stage: early, values: [0.390, 3.314, 0.096], sd: [0.002, 0.018, 0.003]}
      - {name: mid, stage: mid, values: [0.393, 3.230, 0.088], sd: [0.003, 0.037, 0.004]}
      - {name: late, stage: late, values: [0.383, 3.287, 0.056], sd: [0.005, 0.064, 0.005]}
