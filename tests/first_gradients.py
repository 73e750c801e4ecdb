"""Stores the gradients of one batch of each run that it is given, alone or under torchrun."""

import sys
from pathlib import Path

import numpy as np
import torch

from seqfw.registry import Registry
from seqfw.training import storage
from seqfw.training.run import StoredRun
from seqfw.training.step import Stepper
from seqfw.training.workers import joined

with joined(torch.device("cpu")) as workers:
    for path in map(Path, sys.argv[1:]):
        run = StoredRun(path, Registry())  # in eval mode, so that no dropout differs
        stepper = Stepper(run.head, run.head.batches(run.dataset().train), run.spec.train, workers)
        stepper.gradients(np.arange(7), 0, 0.5)  # rows of unequal length, which two cannot share evenly
        if workers.chief:
            gradients = {name: weights.grad for name, weights in run.head.named_parameters()}
            storage.save(path / f"gradients-{workers.count}", gradients)
