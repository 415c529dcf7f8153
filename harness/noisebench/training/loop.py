"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from noisebench import progress
from noisebench.data.batching import Images, in_batches
from noisebench.hashing import derive_seed
from noisebench.models.method_calls import backward
from noisebench.training.algorithms.base import Batch, Phase, Target
from noisebench.training.checkpoints import Alarm, Checkpoint
from noisebench.training.devices import Devices
from noisebench.training.failures import Diverged
from noisebench.training.feed import Feed
from noisebench.training.network import Network
from noisebench.training.optimiser import build_optimiser, learning_rate
from noisebench.training.selection import is_surely_better, replaces_best, validate
from noisebench.training.tensorboard import writing_events

# A recipe given in steps has no epochs to report by.
REPORTS = 10


class Trainer:
    def __init__(self, network: Network, devices: Devices, resume_file: Path) -> None:
        self.network, self.devices, self.resume_file = network, devices, resume_file
        self.run, self.recipe = network.run, network.run.recipe
        self.feed = Feed(self.run, devices)
        self.validation = self.run.validation and Images(
            self.run.validation, self.run.model.preprocessing, devices.device
        )
        self.steps_per_epoch = self.feed.source.steps_per_epoch
        self.steps = self.recipe.steps or self.recipe.epochs * self.steps_per_epoch
        self.report_every = (
            math.ceil(self.steps / REPORTS) if self.recipe.steps else self.steps_per_epoch
        )
        self.state = Checkpoint.load(resume_file)
        if self.state.weights:
            network.load_state_dict(self.state.weights)
            print(f"resuming at step {self.state.step} of {self.steps}", flush=True)
        # Kept on the device and read at reports only, so that no step waits for the GPU.
        self.loss_sum = torch.tensor(
            self.state.loss_sum, dtype=torch.float64, device=devices.device
        )

    def train(self, tensorboard: Path | None = None) -> None:
        """Raises Diverged; or SystemExit, after saving, when a signal asks for it."""
        events = writing_events(tensorboard if self.devices.is_main else None)
        with Alarm() as alarm, events as self._write_events:
            for phase, steps in self.phases():
                if self.state.step < steps.stop:
                    self._train_phase(phase, steps, alarm)

    def phases(self) -> Iterator[tuple[Phase, range]]:
        phases = self.network.algorithm.phases
        ends = [round(share * self.steps) for share in accumulate(p.share for p in phases)]
        return zip(phases, map(range, [0, *ends], ends), strict=False)

    def start_phase(self, phase: Phase) -> None:
        self.network.train().algorithm.start_phase(phase)
        self.optimiser = build_optimiser(self.network, self.recipe)
        self.objective: nn.Module = self.network
        if self.devices.count > 1:
            # Only a method's own parameters may sit a step out.
            unused = any(True for noise in self.network.noises for _ in noise.parameters())
            self.objective = DistributedDataParallel(self.network, find_unused_parameters=unused)

    def _train_phase(self, phase: Phase, steps: range, alarm: Alarm) -> None:
        self.start_phase(phase)
        if self.state.optimiser and self.state.step > steps.start:
            self.optimiser.load_state_dict(self.state.optimiser)
        for batches in self.feed.batches(phase, steps, self.state.step):
            self._report_progress()
            if phase.target and self.feed.target:
                target = Target(self.feed.target.steps_per_epoch, self._extract_features)
                self.network.algorithm.before_step(batches[0].step_info, target)
            lr = self.step(batches)
            reports = self.state.step % self.report_every == 0 or self.state.step == steps.stop
            if reports:
                self._report(phase, lr)
                self._write_events(self.state.curves)
            # All processes must stop at one step, whichever of them was told to.
            signals, dues = zip(*self.devices.gather((alarm.signal, alarm.is_due)), strict=True)
            signal = max(signals)
            if signal or any(dues) or (reports and self.state.step < self.steps):
                self._save()
                alarm.reset()
            if signal:
                raise SystemExit(128 + signal)

    def _report_progress(self) -> None:
        step, epochs = self.state.step, self.recipe.epochs
        epoch = f"epoch {step // self.steps_per_epoch + 1} of {epochs}"
        note = f"step {step} of {self.steps}" if self.recipe.steps else epoch
        progress.report(step, self.steps, note)

    def step(self, batches: list[Batch]) -> float:
        """One update of the weights. Returns its learning rate."""
        lr = learning_rate(self.recipe, batches[0].step_info, self.steps_per_epoch)
        for group in self.optimiser.param_groups:
            group["lr"] = lr * group["lr_scale"]
        for noise in self.network.noises:
            noise.progress = self.state.step / max(1, self.steps - 1)
        images = sum(len(batch.images) for batch in batches)
        for index, batch in enumerate(batches):
            seed = derive_seed(self.run.seed, "step", self.state.step, index, self.devices.rank)
            waits = self.devices.count > 1 and batch is not batches[-1]
            with self.objective.no_sync() if waits else nullcontext():  # type: ignore[operator]
                with self.devices.autocast(self.recipe.precision):
                    loss = self.objective(batch, seed) * (len(batch.images) / images)
                backward(loss, self.network.noises)
            self.loss_sum += loss.detach()
        if self.recipe.clip_grad_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.clip_grad_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.state.step += 1
        return lr

    def _extract_features(self, function: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        assert self.feed.target
        images = self.feed.target.images
        batches = in_batches(np.arange(len(images)), len(self.feed.target.part))
        self._share_buffers()
        with self.network.testing(), self.devices.autocast(self.recipe.precision):
            return torch.cat([function(inputs).float() for inputs in images.inputs(batches)])

    def _share_buffers(self) -> None:
        """Each process has just updated its own batch statistics; the main one's count."""
        if self.devices.count > 1:
            for buffer in self.network.buffers():
                torch.distributed.broadcast(buffer, 0)

    def _report(self, phase: Phase, lr: float) -> None:
        state = self.state
        since = state.step - (state.curves[-1]["step"] if state.curves else 0)
        loss = sum(self.devices.gather(self.loss_sum.item())) / (self.devices.count * since)
        self.loss_sum.zero_()
        epoch = state.step / self.steps_per_epoch
        point = {"phase": phase.name, "epoch": epoch, "step": state.step, "lr": lr, "loss": loss}
        state.curves.append(point)
        if not math.isfinite(loss):
            raise Diverged(f"the loss became {loss} by step {state.step} of {self.steps}")
        if self.validation:
            self._validate(self.validation)
        if self.devices.is_main:
            values = (f"{name} {value:.4g}" for name, value in point.items() if name != "phase")
            print(phase.name, *values, sep="  ", flush=True)

    def _validate(self, images: Images) -> None:
        """Add the validation metrics to the newest point, and keep the best checkpoint."""
        state, rule = self.state, self.recipe.checkpoint
        self._share_buffers()
        metrics, losses = validate(self.network, images, self.devices)
        state.curves[-1] |= metrics
        best = next((point for point in state.curves if point["step"] == state.best_step), None)
        replaces = replaces_best(rule, state.curves, best)
        if rule == "nll_scaled" and state.step == self.steps and not replaces:
            assert state.best_losses is not None
            replaces = not is_surely_better(state.best_losses, losses, len(state.curves) - 1)
        if replaces:
            state.best_step, state.best_losses = state.step, losses
            state.best_weights = self.network.weights()

    def _save(self) -> None:
        self.state.loss_sum = sum(self.devices.gather(self.loss_sum.item())) / self.devices.count
        if self.devices.is_main:
            self.state.weights = self.network.weights()
            self.state.optimiser = self.optimiser.state_dict()
            self.state.save(self.resume_file)
