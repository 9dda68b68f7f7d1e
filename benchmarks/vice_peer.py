"""VICE's objective (Muttenthaler et al. 2022) in PyTorch, on one thread. This is not their code.

    python vice_peer.py ANSWERS.npz FOLDER SEED

The settings are those of the example in their README, and the start is their model's. Unlike
theirs, it looks rows up by index and uses a fused Adam, which only makes it quicker. It appends a
line an epoch to FOLDER/epochs.jsonl, and resumes from there. Validation is not timed.
"""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np
import torch

AXES, BATCH, RATE = 100, 128, 0.001
SPIKE, SLAB, SPIKE_SHARE = 0.25, 1.0, 0.6
VALIDATION_DRAWS = 50
# They train for 500 epochs or more. This stops once so many have gained under 0.001 nats.
PATIENCE, GAIN = 25, 0.001


def choice_logs(layout: torch.Tensor, triples: torch.Tensor) -> torch.Tensor:
    """Of each pair being the most alike: first the chosen one. The odd one out is the last."""
    a, b, odd = layout.index_select(0, triples.T.flatten()).relu().chunk(3)
    return torch.stack([(a * b).sum(1), (a * odd).sum(1), (b * odd).sum(1)], 1).log_softmax(1)


def train_epoch(
    mean: torch.Tensor, log_sd: torch.Tensor, adam: object, train: torch.Tensor
) -> None:
    odds = math.log(SPIKE_SHARE / SPIKE * SLAB / (1 - SPIKE_SHARE))
    narrower = (SPIKE**-2 - SLAB**-2) / 2
    for batch in train[torch.randperm(len(train))].split(BATCH):
        layout = torch.addcmul(mean, log_sd.exp(), torch.randn_like(mean))
        squares = layout.square()
        # log q - log p, without the terms that have no gradient.
        spike = torch.nn.functional.softplus(odds - narrower * squares).sum()
        complexity = squares.sum() / (2 * SLAB**2) - spike - log_sd.sum()
        adam.zero_grad()
        (complexity / len(train) - choice_logs(layout, batch)[:, 0].mean()).backward()
        adam.step()


@torch.no_grad()
def scores(mean: torch.Tensor, log_sd: torch.Tensor, triples: torch.Tensor) -> list[float]:
    """Accuracy and log loss of the whole choice."""
    total = torch.zeros(len(triples), 3)
    for _ in range(VALIDATION_DRAWS):
        layout = (mean + log_sd.exp() * torch.randn_like(mean)).relu()
        a, b, odd = triples.T
        dots = layout @ layout.T
        total += torch.stack([dots[a, b], dots[a, odd], dots[b, odd]], 1).softmax(1)
    logs = (total[:, 0] / VALIDATION_DRAWS).log()
    return [(total.argmax(1) == 0).float().mean().item(), -logs.mean().item()]


def is_done(epochs: list[dict]) -> bool:
    losses = [epoch["validation"][1] for epoch in epochs]
    return len(losses) > PATIENCE and min(losses[:-PATIENCE]) - min(losses) < GAIN


def main(answers: str, folder: Path, seed: int) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    splits = {name: torch.as_tensor(x).long() for name, x in np.load(answers).items()}
    train = splits.pop("train")
    mean = torch.randn(int(train.max()) + 1, AXES) * math.sqrt(2 / AXES)
    log_sd = torch.full_like(mean, -1 / mean.std().item())
    if (saved := folder / "state.pt").exists():
        state = torch.load(saved)
        mean, log_sd = state["mean"], state["log_sd"]
    adam = torch.optim.Adam([mean.requires_grad_(), log_sd.requires_grad_()], RATE, fused=True)
    epochs = []
    if saved.exists():
        adam.load_state_dict(state["adam"])
        torch.set_rng_state(state["random"])
        epochs = state["epochs"]
    while not is_done(epochs):
        started = time.process_time()
        train_epoch(mean, log_sd, adam, train)
        seconds = time.process_time() - started + (epochs[-1]["seconds"] if epochs else 0)
        epochs.append(
            {"seconds": seconds} | {n: scores(mean, log_sd, x) for n, x in splits.items()}
        )
        state = {"mean": mean, "log_sd": log_sd, "adam": adam.state_dict(), "epochs": epochs}
        torch.save(state | {"random": torch.get_rng_state()}, saved.with_suffix(".new"))
        saved.with_suffix(".new").replace(saved)
        (folder / "epochs.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in epochs))
        print(f"VICE, epoch {len(epochs)}: {epochs[-1]}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
