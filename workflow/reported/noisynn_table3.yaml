tables:
  - paper: NoisyNN supplement
    table: Table 3
    note: >-
      Top-1 on Tiny ImageNet. Measured values follow the authors' code, with the noise on at test
      and batches in class order. The leaderboard ranks images scored alone.
    percent: [top1]
    shared: {metric: top1, stage: late, batching: class_sorted}
    columns:
      - {name: DeiT, benchmark: noisynn_table3_deit}
      - {name: SwinTransformer, benchmark: noisynn_table3_swin}
      - {name: BeiT, benchmark: noisynn_table3_beit}
      - {name: ConViT, benchmark: noisynn_table3_convit}
    rows:
      - {name: Vanilla, label: none, values: [85.02, 90.84, 88.64, 90.69]}
      - {name: + Gaussian Noise, label: "gaussian_iid (active: test)", strength: 1,
         values: [84.70, 90.34, 88.40, 90.40]}
      - {name: + Linear Transform Noise, label: "linear_transform (active: test)", strength: 0.3,
         values: [86.50, 95.68, 91.78, 93.07]}
      - {name: + Salt-and-pepper Noise, label: "salt_and_pepper (active: test)", strength: 0.3,
         values: [84.03, 87.12, 42.18, 89.93]}
