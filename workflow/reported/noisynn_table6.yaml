tables:
  - paper: NoisyNN supplement
    table: Table 6
    note: >-
      Top-1 on ImageNet-V2. Measured values follow the authors' code, with the noise on at test and
      batches in class order. The leaderboard ranks images scored alone.
    percent: [top1]
    shared: {split: imagenet_v2, strength: 0.3, stage: late, batching: class_sorted}
    columns: [{metric: top1}]
    rows:
      - {name: ViT-B/16-SAM at 224 px, values: [67.50]}
      - {name: LeViT-256 at 224 px, values: [69.90]}
      - {name: LeViT-384 at 384 px, values: [71.40]}
      - {name: ViT-B+PN at 224 px, benchmark: noisynn_table6_224, label: "linear_transform (active: test)",
         values: [82.23]}
      - {name: ViT-B+PN at 384 px, benchmark: noisynn_table6_384, label: "linear_transform (active: test)",
         values: [84.85]}
