tables:
  - paper: NoisyNN supplement
    table: Table 4
    note: >-
      Top-1 on Tiny ImageNet. Measured values follow the authors' code, with the noise on at test
      and batches in class order. The leaderboard ranks images scored alone.
    percent: [top1]
    shared: {metric: top1, stage: last_block, batching: class_sorted}
    columns:
      - {name: ResNet-18, benchmark: noisynn_table4_resnet18}
      - {name: ResNet-34, benchmark: noisynn_table4_resnet34}
      - {name: ResNet-50, benchmark: noisynn_table4_resnet50}
      - {name: ResNet-101, benchmark: noisynn_table4_resnet101}
    rows:
      - {name: Vanilla, label: none, values: [64.01, 67.04, 69.47, 70.66]}
      - {name: + Gaussian Noise, label: "gaussian_iid (active: both)", strength: 1,
         values: [63.23, 65.71, 68.17, 69.13]}
      - {name: + Linear Transform Noise, label: "linear_transform (active: both)", strength: 0.3,
         values: [73.32, 76.70, 76.88, 77.30]}
      - {name: + Salt-and-pepper Noise, label: "salt_and_pepper (active: both)", strength: 0.3,
         values: [55.97, 63.52, 49.42, 53.88]}
