tables:
  - paper: Gaussian Chaos Noise
    table: Table 9
    note: >-
      Each value is a mean over seven corruptions of ImageNet-C and five severities. The paper
      gives no β, so its strengths need not be on our scale.
    shared:
      label: gch
      stage: late
      corruption: [defocus_blur, gaussian_noise, glass_blur, jpeg_compression, motion_blur, pixelate, shot_noise]
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows:
      - {name: g = 0.03, strength: 0.03, values: [0.388, 3.317, 0.091], sd: [0.001, 0.045, 0.007]}
      - {name: g = 0.07, strength: 0.07, values: [0.388, 3.304, 0.075], sd: [0.007, 0.032, 0.006]}
      - {name: g = 0.1, strength: 0.1, values: [0.383, 3.287, 0.056], sd: [0.005, 0.064, 0.005]}
      - {name: g = 0.18, strength: 0.18, values: [0.385, 3.277, 0.073], sd: [0.004, 0.048, 0.001]}
      - {name: g = 0.27, strength: 0.27, values: [0.276, 4.266, 0.169], sd: [0.038, 0.228, 0.018]}
      - {name: g = 0.35, strength: 0.35, values: [0.050, 6.187, 0.043], sd: [0.003, 0.030, 0.004]}
