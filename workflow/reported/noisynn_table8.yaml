tables:
  - paper: NoisyNN supplement
    table: Table 8
    note: >-
      Accuracy of each class on VisDA-2017. Our CNN rows, the one headed ResNet-50 among them, use a
      ResNet-101. Measured values are of the last checkpoint. Those of TVT-B+PN follow the authors'
      code, with the noise on at test and batches in class order. The leaderboard ranks images
      scored alone.
    percent: [top1, mean_class_accuracy]
    shared: {metric: top1}
    columns:
      - {name: plane, class_name: aeroplane}
      - {name: bcycl, class_name: bicycle}
      - {name: bus, class_name: bus}
      - {name: car, class_name: car}
      - {name: horse, class_name: horse}
      - {name: knife, class_name: knife}
      - {name: mcycl, class_name: motorcycle}
      - {name: person, class_name: person}
      - {name: plant, class_name: plant}
      - {name: sktbrd, class_name: skateboard}
      - {name: train, class_name: train}
      - {name: truck, class_name: truck}
      - {name: Avg., metric: mean_class_accuracy}
    rows:
      - {name: ResNet-50, benchmark: noisynn_table8_cnn, label: none, algorithm: source_only,
         values: [55.1, 53.3, 61.9, 59.1, 80.6, 17.9, 79.7, 31.2, 81.0, 26.5, 73.5, 8.5, 52.4]}
      - {name: DANN, benchmark: noisynn_table8_cnn, label: none, algorithm: dann,
         values: [81.9, 77.7, 82.8, 44.3, 81.2, 29.5, 65.1, 28.6, 51.9, 54.6, 82.8, 7.8, 57.4]}
      - {name: MinEnt, benchmark: noisynn_table8_cnn, label: none, algorithm: minent,
         values: [80.3, 75.5, 75.8, 48.3, 77.9, 27.3, 69.7, 40.2, 46.5, 46.6, 79.3, 16.0, 57.0]}
      - {name: SAFN, benchmark: noisynn_table8_cnn, label: none, algorithm: safn,
         values: [93.6, 61.3, 84.1, 70.6, 94.1, 79.0, 91.8, 79.6, 89.9, 55.6, 89.0, 24.4, 76.1]}
      - {name: CDAN+E, benchmark: noisynn_table8_cnn, label: none, algorithm: cdan,
         values: [85.2, 66.9, 83.0, 50.8, 84.2, 74.9, 88.1, 74.5, 83.4, 76.0, 81.9, 38.0, 73.9]}
      - {name: BNM, benchmark: noisynn_table8_cnn, label: none, algorithm: bnm,
         values: [89.6, 61.5, 76.9, 55.0, 89.3, 69.1, 81.3, 65.5, 90.0, 47.3, 89.1, 30.1, 70.4]}
      - {name: CGDM,
         values: [93.7, 82.7, 73.2, 68.4, 92.9, 94.5, 88.7, 82.1, 93.4, 82.5, 86.8, 49.2, 82.3]}
      - {name: SHOT, benchmark: noisynn_table8_cnn, label: none, algorithm: shot,
         values: [94.3, 88.5, 80.1, 57.3, 93.1, 93.1, 80.7, 80.3, 91.5, 89.1, 86.3, 58.2, 82.9]}
      - {name: ViT-B, label: none,
         values: [97.7, 48.1, 86.6, 61.6, 78.1, 63.4, 94.7, 10.3, 87.7, 47.7, 94.4, 35.5, 67.1]}
      - {name: TVT-B, label: none, algorithm: tvt,
         values: [92.9, 85.6, 77.5, 60.5, 93.6, 98.2, 89.4, 76.4, 93.6, 92.0, 91.7, 55.7, 83.9]}
      - {name: CDTrans-B,
         values: [97.1, 90.5, 82.4, 77.5, 96.6, 96.1, 93.6, 88.6, 97.9, 86.9, 90.3, 62.8, 88.4]}
      - {name: SSRT-B,
         values: [98.9, 87.6, 89.1, 84.8, 98.3, 98.7, 96.3, 81.1, 94.9, 97.9, 94.5, 43.1, 88.8]}
      - {name: TVT-B+PN, label: "linear_transform (active: both)", algorithm: tvt, batching: class_sorted,
         values: [98.8, 95.5, 84.8, 73.7, 98.5, 97.2, 95.1, 76.5, 95.9, 98.4, 98.3, 67.2, 90.0]}
