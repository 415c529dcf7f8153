tables:
  - paper: Gaussian Chaos Noise
    table: Table 10
    note: >-
      Each value is a mean over five severities.
    shared: {strength: 0.1, stage: late}
    columns:
      - {name: Top-1 (None), metric: top1, label: none}
      - {name: Top-1 (GCh), metric: top1, label: gch}
      - {name: ECE (None), metric: ece, label: none}
      - {name: ECE (GCh), metric: ece, label: gch}
    rows:
      - {name: defocus_blur, corruption: defocus_blur,
         values: [0.402, 0.398, 0.038, 0.039], sd: [0.003, 0.003, 0.002, 0.002]}
      - {name: gaussian_noise, corruption: gaussian_noise,
         values: [0.308, 0.310, 0.156, 0.076], sd: [0.004, 0.012, 0.011, 0.011]}
      - {name: glass_blur, corruption: glass_blur,
         values: [0.273, 0.263, 0.122, 0.075], sd: [0.002, 0.004, 0.003, 0.002]}
      - {name: jpeg_compression, corruption: jpeg_compression,
         values: [0.547, 0.550, 0.059, 0.026], sd: [0.002, 0.008, 0.004, 0.001]}
      - {name: motion_blur, corruption: motion_blur,
         values: [0.396, 0.400, 0.089, 0.049], sd: [0.006, 0.004, 0.006, 0.004]}
      - {name: pixelate, corruption: pixelate,
         values: [0.462, 0.467, 0.096, 0.047], sd: [0.011, 0.006, 0.004, 0.008]}
      - {name: shot_noise, corruption: shot_noise,
         values: [0.289, 0.293, 0.171, 0.083], sd: [0.005, 0.011, 0.015, 0.015]}
