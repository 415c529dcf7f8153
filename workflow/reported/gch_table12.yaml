tables:
  - paper: Gaussian Chaos Noise
    table: Table 12
    note: >-
      Ours is trained from scratch, as the paper describes. The paper gives no β, so its strengths
      need not be on our scale.
    shared: {benchmark: gch_table12_scratch, label: gch, stage: late}
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows: &rows
      - {name: g = 0.1, strength: 0.1,
         values: [0.9010, 0.3627, 0.0302], sd: [0.0023, 0.0039, 0.0037]}
      - {name: g = 0.5, strength: 0.5,
         values: [0.8989, 0.3660, 0.0314], sd: [0.0031, 0.0038, 0.0053]}
      - {name: g = 1.0, strength: 1.0,
         values: [0.8978, 0.3661, 0.0323], sd: [0.0030, 0.0024, 0.0037]}
  - paper: Gaussian Chaos Noise
    table: Table 12 (ours from ImageNet weights)
    note: >-
      The same reported values. The paper says that it trained from scratch.
    shared: {benchmark: gch_table12_pretrained, label: gch, stage: late}
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows: *rows
