tables:
  - paper: Gaussian Chaos Noise
    table: Table 11
    note: >-
      Ours is trained from scratch, as the paper describes.
    shared: {benchmark: gch_table11_scratch, strength: 0.1, stage: late}
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows: &rows
      - {name: None, label: none, values: [0.9009, 0.3669, 0.0325], sd: [0.0044, 0.0016, 0.0044]}
      - {name: Dropout (p=0.1), label: dropout,
         values: [0.8957, 0.4246, 0.0503], sd: [0.0007, 0.0131, 0.0007]}
      - {name: DropBlock (p=0.1), label: dropblock,
         values: [0.9002, 0.3669, 0.0317], sd: [0.0027, 0.0007, 0.0053]}
      - {name: GCh, label: gch, values: [0.9010, 0.3627, 0.0302], sd: [0.0023, 0.0039, 0.0037]}
  - paper: Gaussian Chaos Noise
    table: Table 11 (ours from ImageNet weights)
    note: >-
      The same reported values. The paper says that it trained from scratch.
    shared: {benchmark: gch_table11_pretrained, strength: 0.1, stage: late}
    columns: [{metric: top1}, {metric: nll}, {metric: ece}]
    rows: *rows
