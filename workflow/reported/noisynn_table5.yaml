tables:
  - paper: NoisyNN supplement
    table: Table 5
    note: >-
      Top-1 on Tiny ImageNet. Measured values follow the authors' code, with the noise on at test
      and batches in class order. The leaderboard ranks images scored alone.
    percent: [top1]
    shared: {metric: top1, stage: late, batching: class_sorted}
    columns:
      - {name: ViT-T, benchmark: noisynn_table5_vit_t}
      - {name: ViT-S, benchmark: noisynn_table5_vit_s}
      - {name: ViT-B, benchmark: noisynn_table5_vit_b}
      - {name: ViT-L, benchmark: noisynn_table5_vit_l}
    rows:
      - {name: Vanilla, label: none, values: [81.75, 86.78, 90.48, 93.32]}
      - {name: + Gaussian Noise, label: "gaussian_iid (active: test)", strength: 1,
         values: [80.95, 85.66, 89.61, 92.31]}
      - {name: + Linear Transform Noise, label: "linear_transform (active: test)", strength: 0.3,
         values: [82.50, 91.62, 94.92, 93.63]}
      - {name: + Salt-and-pepper Noise, label: "salt_and_pepper (active: test)", strength: 0.3,
         values: [79.34, 84.66, 87.45, 83.48]}
