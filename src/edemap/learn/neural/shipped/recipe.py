"""How the shipped neural model is built. Each stage keeps its network, so a rerun resumes.

1. A first network learns from simulations and dry real scans. It sees no mask.
2. It traces the real scans. From those lines and the masks, a network is trained for each fold of
   the patients, and is scored on the patients that it did not see.
3. The folds' networks together trace and outline all real scans, and teach the shipped one.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import nn

from edemap.edema import FLUID_TYPES
from edemap.files.drafts import draft_of
from edemap.learn.dataset import NORMAL, Sample
from edemap.learn.neural.data.batches import Batches
from edemap.learn.neural.data.carving import with_hole
from edemap.learn.neural.data.examples import Example
from edemap.learn.neural.data.folds import FOLDS, assign_folds
from edemap.learn.neural.data.synthetic import many, not_retina, simulated
from edemap.learn.neural.fitting import fit_scout, fit_segmenter
from edemap.learn.neural.network import Scout, Segmenter, folded
from edemap.learn.neural.shipped.sources import Verdicts, dry_example, reviewed, working_shape
from edemap.learn.neural.shipped.teaching import consult, taught
from edemap.runtime import thread_count

# The weight of each source in a batch. `Recipe.batches` sorts the real scans into them.
FIRST_MIX = {"simulated": 50, "dry": 8, "other": 2}
FOLD_MIX = {"wet": 14, "detached": 4, "dry": 5, "healthy": 4, "graded": 10, "reviewed": 4}
FOLD_MIX |= {"holed": 2, "simulated": 16, "other": 1}
FINAL_MIX = FOLD_MIX | {"wet": 17, "detached": 6, "dry": 3, "healthy": 3, "graded": 13}
FINAL_MIX |= {"simulated": 13}
SCOUT_MIX = {
    "wet": 4,
    "dry": 3,
    "healthy": 5,
    "graded": 13,
    "holed": 1,
    "simulated": 13,
    "other": 9,
}


@dataclass(frozen=True)
class Recipe:
    samples: Sequence[Sample]
    """Spectralis B-scans with a diagnosis each, some with masks."""
    verdicts: Mapping[str, Verdicts]
    work: Path
    device: torch.device
    simulations: int = 2600
    batch: int = 8
    first_steps: int = 3200
    scout_steps: int = 4000
    fold_steps: int = 800
    final_steps: int = 6400

    @cached_property
    def fold_of(self) -> dict[Sample, int]:
        return assign_folds(self.samples)

    @cached_property
    def made_up(self) -> dict[str, list[Example]]:
        dry = [example for example in _each(dry_example, self.samples) if example]
        return {
            "dry": dry,
            "simulated": many(simulated, self.simulations, 0),
            "other": many(not_retina, 1 + self.simulations // 16, 0, dry),
        }

    @cached_property
    def first(self) -> Segmenter:
        def fit(network: Segmenter, checkpoint: Path) -> None:
            batches = Batches(self.made_up, FIRST_MIX, self.batch)
            fit_segmenter(network, batches, self.first_steps, checkpoint, rate=4e-3)

        return self._stage("first", Segmenter, fit)

    @cached_property
    def traced(self) -> dict[Sample, Example]:
        return self.teach([self.first], fluid=False)

    @cached_property
    def folds(self) -> list[Segmenter]:
        return [self._fold(fold) for fold in range(FOLDS)]

    def _fold(self, fold: int) -> Segmenter:
        def fit(network: Segmenter, checkpoint: Path) -> None:
            kept = {s: example for s, example in self.traced.items() if self.fold_of[s] != fold}
            batches = self.batches(kept, FOLD_MIX)
            fit_segmenter(network, batches, self.fold_steps, checkpoint, rate=2e-3, seed=1 + fold)

        return self._stage(f"fold-{fold}", lambda: copy.deepcopy(self.first), fit)

    @cached_property
    def outlined(self) -> dict[Sample, Example]:
        return self.teach(self.folds, fluid=True)

    @cached_property
    def final(self) -> Segmenter:
        def fit(network: Segmenter, checkpoint: Path) -> None:
            batches = self.batches(self.outlined, FINAL_MIX)
            fit_segmenter(network, batches, self.final_steps, checkpoint, rate=2e-3, seed=9)

        return self._stage("final", lambda: _averaged(self.folds), fit)

    @cached_property
    def scout(self) -> Scout:
        def fit(network: Scout, checkpoint: Path) -> None:
            fit_scout(network, self.batches(self.traced, SCOUT_MIX), self.scout_steps, checkpoint)

        return self._stage("scout", Scout, fit)

    def teach(self, teachers: Sequence[Segmenter], fluid: bool) -> dict[Sample, Example]:
        """The real scans, with the teachers' answer wherever masks and verdicts give none."""
        quick = [folded(teacher) for teacher in teachers]

        def one(sample: Sample) -> Example:
            torch.set_num_threads(1)
            verdicts = self.verdicts.get(sample.image.stem, Verdicts())
            known = reviewed(sample, verdicts)
            shape, across = working_shape(known.innermost.shape), known.prepared.panel[1]
            example = known.example(shape)
            columns = np.linspace(across.start, across.stop - 1, shape[1]).round().astype(int)
            opinion, amd = consult(quick, example.pixels), sample.diagnosis not in (NORMAL, "DME")
            return taught(example, opinion, verdicts, columns, fluid, amd)

        examples = dict(zip(self.samples, _each(one, self.samples), strict=True))
        torch.set_num_threads(thread_count())
        return examples

    def batches(self, examples: Mapping[Sample, Example], mix: Mapping[str, int]) -> Batches:
        sources: dict[str, list[Example]] = defaultdict(list)
        for sample, example in examples.items():
            wet = bool(example.shows.intersection(FLUID_TYPES))
            if sample.diagnosis == NORMAL:
                sources["healthy"].append(example)
            elif sample.mask:
                sources["wet" if wet else "dry"].append(example)
            else:  # Those in which the teachers found fluid are drawn three times as often.
                sources["graded"] += [example] * (3 if wet else 1)
            if "SRD" in example.shows:
                sources["detached"] += [example] * (3 if sample.mask else 1)
            if self.verdicts.get(sample.image.stem, Verdicts()).names_a_finding:
                sources["reviewed"].append(example)
        hosts = [e for s, e in examples.items() if s.diagnosis == "DME" and "SRD" not in e.shows]
        hosts += sources["healthy"][::3]
        sources["holed"] = many(with_hole, 1 + self.simulations // 16, 0, hosts)
        return Batches(self.made_up | sources, mix, self.batch)

    def _stage[Network: nn.Module](
        self, name: str, start: Callable[[], Network], fit: Callable[[Network, Path], None]
    ) -> Network:
        path, checkpoint = self.work / f"{name}.pt", self.work / f"{name}.checkpoint"
        torch.manual_seed(0)
        network = start()
        if not path.exists():
            fit(network.to(self.device), checkpoint)
            state = network.cpu().state_dict().items()
            with draft_of(path) as draft:
                torch.save({key: w.half() if w.ndim == 4 else w for key, w in state}, draft)
            checkpoint.unlink()
        network.load_state_dict(torch.load(path, weights_only=True))
        return network.eval()


def _averaged(networks: Sequence[Segmenter]) -> Segmenter:
    """Networks that grew from one start lie so close that their mean weights work too."""
    mean, states = copy.deepcopy(networks[0]), [network.state_dict() for network in networks]
    mean.load_state_dict({key: sum(s[key] for s in states) / len(states) for key in states[0]})
    return mean


def _each[Made](make: Callable[[Sample], Made], samples: Iterable[Sample]) -> list[Made]:
    return Parallel(thread_count(), prefer="threads")(delayed(make)(sample) for sample in samples)
