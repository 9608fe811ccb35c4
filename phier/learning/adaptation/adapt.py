"""From a few labelled images to a new model folder."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from phier.core.errors import DatasetError
from phier.core.query import Term, name_key
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.compare import compare, count_changes, worse_lessons
from phier.learning.adaptation.detection import teach_detector
from phier.learning.adaptation.examples import shown_in, spelt
from phier.learning.adaptation.objects import add_objects
from phier.learning.adaptation.report import AdaptReport, ObjectLesson
from phier.learning.adaptation.teach import Taught, teach
from phier.learning.certification.taught_pictures import VOID, with_lessons
from phier.learning.evaluation import Outcome, ask_labelled
from phier.perception.frame import Frame
from phier.perception.scene import Scene
from phier.predicates.vocabulary import check_learnable
from phier.runtime.model import Model
from phier.storage.model_folder import check_free
from phier.storage.models import save_model


def adapt_dataset(
    dataset: Path, load_source: Callable[[], Model], out: Path, cache: Path | None, serving: Model | None = None
) -> AdaptReport:
    """Learn from the rows marked train or not marked, and check on the val rows. Test rows are not opened."""
    check_free(out)
    labelled = [sample for sample in read_dataset(dataset) if sample.facts or sample.boxes_by_name()]
    examples = [sample for sample in labelled if sample.split in ("train", None)]
    samples, count = examples + [sample for sample in labelled if sample.split == "val"], len(examples)
    if not examples and not serving:
        raise DatasetError(f"{dataset} has no labelled image that is marked train, or not marked. Add some")
    source = load_source()
    frames = list(cached_frames(source, samples, cache))
    for frame in tqdm(frames, "features", unit="image", mininterval=1):
        frame.encoded()

    start, present = time.monotonic(), (serving or source).changed()
    adapted = adapt_model(source, examples, frames[:count], serving, samples[count:])
    if not serving and (causes := adapted.why_nothing()):
        raise DatasetError(f"nothing to learn from {dataset}: {causes}")
    scenes = [*adapted.scenes, *(adapted.model.view(frame).scene for frame in frames[count:])]
    if adapted.objects or serving:
        before = [present.view(frame) for frame in frames]
    else:  # it finds the same objects
        before = list(map(present.view_of, scenes))
    val = zip(samples[count:], before[count:], scenes[count:], strict=True)
    answers = [(ask_labelled(then, one), ask_labelled(adapted.model.view_of(now), one)) for one, then, now in val]
    adapted = adapted.checked([pair for old, new in answers for pair in zip(old, new, strict=True)])

    model, after = adapted.model, list(map(adapted.model.view_of, scenes))
    changes = count_changes(present, model, samples, {one.name for one in adapted.objects}, before, after)
    comparisons = tuple(compare(present, model, samples, before, after))
    check_free(out)
    save_model(model, out)
    lessons = tuple(adapted.taught), tuple(adapted.objects)
    return AdaptReport(str(out), time.monotonic() - start, *lessons, comparisons, *changes, tuple(adapted.warnings))


class Adapted(NamedTuple):
    model: Model
    taught: list[Taught]
    objects: list[ObjectLesson]
    warnings: list[str]
    scenes: list[Scene]  # of the examples, as `model` sees them
    present: Model  # that the lessons had to beat
    without: Callable[[Mapping[str, str]], Adapted]  # the same, with these lessons refused for these faults

    def why_nothing(self) -> str:
        """Empty if there was something to learn."""
        if self.objects or any(one.leave_one_out is not None for one in self.taught):
            return ""
        trained = "the model was trained on all these states, and adapt leaves those alone; use phier train"
        return ". ".join(self.warnings) or trained

    def checked(self, pairs: Sequence[tuple[Outcome, Outcome]]) -> Adapted:
        """Without the lessons that do worse in these answers, before and after, on pictures that were left out."""
        return self.without(worse) if (worse := worse_lessons(self.present, self.model, pairs)) else self


def adapt_model(
    source: Model,
    examples: Sequence[Sample],
    frames: Sequence[Frame],
    serving: Model | None = None,
    val: Sequence[Sample] = (),
) -> Adapted:
    """`source` is not changed. For `serving`, see `teach`. `val` chooses among lessons, so it cannot certify."""
    check_learnable([fact for sample in examples for fact in sample.facts])
    seeing, objects, notes = _teach_objects(source, examples, frames)
    scenes = [seeing.view(frame).scene for frame in frames]
    shown = [one for sample, scene in zip(examples, scenes, strict=True) for one in shown_in(seeing, sample, scene)]
    notes = [*notes, *_unanswerable(seeing, examples, scenes), *[VOID] * bool((serving or source).info.certificate)]
    seeing = seeing.changed(taught_from=with_lessons(source.info.taught_from, [*examples, *val]))

    def without(refused: Mapping[str, str]) -> Adapted:
        model, taught = teach(seeing, shown, serving, refused)
        warnings = [f"{one.name}: {one.warning}" for one in taught if one.warning]
        return Adapted(model, taught, objects, warnings + notes, scenes, serving or source, without)

    return without({})


def _teach_objects(
    source: Model, examples: Sequence[Sample], frames: Sequence[Frame]
) -> tuple[Model, list[ObjectLesson], list[str]]:
    """The model that finds the examples' objects, what it learned of each, and warnings."""
    if source.info.finding.takes_any_name:
        return teach_detector(source, examples, frames)
    names = {
        name_key(name): name for one in examples for fact in one.facts for name in spelt(source, fact)[0].arguments
    }
    new = [name for name in names.values() if not source.info.vocabulary.find_object(name)]
    model, unshown = add_objects(source, new, examples, [frame.features for frame in frames])
    why = "is new and has no box, so it is found by its name alone. Add `boxes` for it"
    return model, [], [f"{name} {why}" for name in unshown]


def _unanswerable(model: Model, examples: Sequence[Sample], scenes: Sequence[Scene]) -> Iterator[str]:
    """Examples on which even the adapted model will say UNKNOWN."""
    pairs = list(zip(examples, scenes, strict=True))
    if spoilt := [(sample.image, scene.frame.flaw) for sample, scene in pairs if scene.frame.flaw]:
        yield "{} of the images are spoilt, such as {} ({}). Replace them".format(len(spoilt), *spoilt[0])
    strange = sum(not model.binder.head.is_familiar(scene) for sample, scene in pairs if sample.facts)
    if strange and not model.info.judging.answers_unfamiliar_frames:
        yield (
            f"{strange} images are unlike any that the model was trained on, and it answers UNKNOWN on "
            "such. Use phier train for a new scene"
        )
    missed = Counter(
        name
        for sample, scene in pairs
        for name in {name for fact in sample.facts for name in spelt(model, fact)[0].arguments}
        if not scene.meant(Term(name)).seen
    )
    for name, count in sorted(missed.items()):
        yield (
            f"the model does not see {name} in {count} of its images, where a false label of it may be left out. "
            "Use images that show it clearly, or add its box"
        )
