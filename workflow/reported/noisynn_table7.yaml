tables:
  - paper: NoisyNN supplement
    table: Table 7
    note: >-
      Top-1 on Office-Home. Measured values are of the last checkpoint. Those of TVT-B+PN follow
      the authors' code, with the noise on at test and batches in class order. The leaderboard ranks
      images scored alone.
    percent: [top1]
    shared: {metric: top1}
    columns:
      - {name: Ar→Cl, task: [Art, Clipart]}
      - {name: Ar→Pr, task: [Art, Product]}
      - {name: Ar→Re, task: [Art, Real_World]}
      - {name: Cl→Ar, task: [Clipart, Art]}
      - {name: Cl→Pr, task: [Clipart, Product]}
      - {name: Cl→Re, task: [Clipart, Real_World]}
      - {name: Pr→Ar, task: [Product, Art]}
      - {name: Pr→Cl, task: [Product, Clipart]}
      - {name: Pr→Re, task: [Product, Real_World]}
      - {name: Re→Ar, task: [Real_World, Art]}
      - {name: Re→Cl, task: [Real_World, Clipart]}
      - {name: Re→Pr, task: [Real_World, Product]}
      - {name: Avg.}
    rows:
      - {name: ResNet-50, benchmark: noisynn_table7_cnn, label: none, algorithm: source_only,
         values: [44.9, 66.3, 74.3, 51.8, 61.9, 63.6, 52.4, 39.1, 71.2, 63.8, 45.9, 77.2, 59.4]}
      - {name: MinEnt, benchmark: noisynn_table7_cnn, label: none, algorithm: minent,
         values: [51.0, 71.9, 77.1, 61.2, 69.1, 70.1, 59.3, 48.7, 77.0, 70.4, 53.0, 81.0, 65.8]}
      - {name: SAFN, benchmark: noisynn_table7_cnn, label: none, algorithm: safn,
         values: [52.0, 71.7, 76.3, 64.2, 69.9, 71.9, 63.7, 51.4, 77.1, 70.9, 57.1, 81.5, 67.3]}
      - {name: CDAN+E, benchmark: noisynn_table7_cnn, label: none, algorithm: cdan,
         values: [54.6, 74.1, 78.1, 63.0, 72.2, 74.1, 61.6, 52.3, 79.1, 72.3, 57.3, 82.8, 68.5]}
      - {name: DCAN,
         values: [54.5, 75.7, 81.2, 67.4, 74.0, 76.3, 67.4, 52.7, 80.6, 74.1, 59.1, 83.5, 70.5]}
      - {name: BNM, benchmark: noisynn_table7_cnn, label: none, algorithm: bnm,
         values: [56.7, 77.5, 81.0, 67.3, 76.3, 77.1, 65.3, 55.1, 82.0, 73.6, 57.0, 84.3, 71.1]}
      - {name: SHOT, benchmark: noisynn_table7_cnn, label: none, algorithm: shot,
         values: [57.1, 78.1, 81.5, 68.0, 78.2, 78.1, 67.4, 54.9, 82.2, 73.3, 58.8, 84.3, 71.8]}
      - {name: ATDOC-NA,
         values: [58.3, 78.8, 82.3, 69.4, 78.2, 78.2, 67.1, 56.0, 82.7, 72.0, 58.2, 85.5, 72.2]}
      - {name: ViT-B, label: none,
         values: [54.7, 83.0, 87.2, 77.3, 83.4, 85.6, 74.4, 50.9, 87.2, 79.6, 54.8, 88.8, 75.5]}
      - {name: TVT-B, label: none, algorithm: tvt,
         values: [74.9, 86.8, 89.5, 82.8, 88.0, 88.3, 79.8, 71.9, 90.1, 85.5, 74.6, 90.6, 83.6]}
      - {name: CDTrans-B,
         values: [68.8, 85.0, 86.9, 81.5, 87.1, 87.3, 79.6, 63.3, 88.2, 82.0, 66.0, 90.6, 80.5]}
      - {name: SSRT-B,
         values: [75.2, 89.0, 91.1, 85.1, 88.3, 90.0, 85.0, 74.2, 91.3, 85.7, 78.6, 91.8, 85.4]}
      - {name: TVT-B+PN, label: "linear_transform (active: both)", algorithm: tvt, batching: class_sorted,
         values: [78.3, 90.6, 91.9, 87.8, 92.1, 91.9, 85.8, 78.7, 93.0, 88.6, 80.6, 93.5, 87.7]}
