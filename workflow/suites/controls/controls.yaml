description: Controls with known answers, which show that the benchmark finds real effects and no others.
# The expectations below were written before the first run. docs/controls.md has the results.
dataset: fashion_mnist_1k
model: small_resnet
# Few images and no augmentation, so that the network overfits. Chosen on validation data.
recipe: {epochs: 16, batch_size: 50, lr: 0.1, nesterov: true, warmup_epochs: 1, crop: none, flip: false}
seeds: {up_to: 12}
corruptions: {names: [gaussian_noise], severities: [5]}
methods:
  - none

  # Expected: not `better`, on clean or corrupted images. Noise this faint cannot regularise. It
  # only sends training down another path, as another seed would.
  - {name: gaussian_iid, label: additive placebo, strengths: 0.001, stages: early+mid+late}
  - {name: gch, label: multiplicative placebo, strengths: 0.001, stages: early+mid+late}

  # Expected: not `better`. Features that are larger in training than at test make the network less
  # confident, as a temperature would. That lowers raw NLL, and the baseline gets a temperature too.
  - {name: rescale, strengths: 0.5, stages: late}

  # Expected: `better` on clean images (Srivastava et al. 2014).
  - {name: dropout, strengths: 0.15, stages: early+mid+late}

  # Expected: `better` under Gaussian noise (Gilmer et al. 2019, Rusak et al. 2020). This strength
  # adds noise about as large as that of the corruption.
  - {name: gaussian_iid, label: pixel noise, strengths: 0.5, stages: input}
