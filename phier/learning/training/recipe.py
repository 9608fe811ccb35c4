"""Everything that decides a training run. The defaults stand here alone; a recipe file lists what differs."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from phier.core.errors import ConfigError
from phier.core.settings import Settings, read_yaml
from phier.nn import EncoderKind
from phier.storage.shipped import DEFAULT_BACKBONE

FORMAT_VERSION = 1


class LossSettings(Settings):
    triplet_weight: NonNegativeFloat = 0.05  # the paper's alpha
    triplet_margin: NonNegativeFloat = 2.0  # lambda; the paper's 10 is the whole diameter that float32 leaves usable
    norm_weight: NonNegativeFloat = 1.0  # beta
    norm_margin: NonNegativeFloat = 0.1  # gamma
    mask_weight: NonNegativeFloat = 10.0  # of masks and boxes, where the dataset has them
    balance: float = Field(0.3, ge=0, le=1)  # 0 weighs all facts alike; 1 gives a predicate's two labels equal weight
    predicate_balance: float = Field(0.0, ge=0, le=1)  # 1 gives each predicate equal weight, however rare
    hidden_weight: NonNegativeFloat = 0.2  # of a fact that is out of sight, relative to a visible one


class CalibrationSettings(Settings):
    min_confidence: float = Field(0.9, ge=0.5, lt=1)  # the least probability at which an answer is given
    max_error: float = Field(0.01, gt=0, lt=1)  # the band widens until no larger share of TRUEs, or FALSEs, is wrong
    # A frame is refused if it is this many times as far from the training frames as the farthest validation frame.
    # null answers on any frame.
    frame_margin: float | None = Field(1.25, ge=1)


class Recipe(Settings):
    dataset: Path | tuple[Path, ...] | None = None  # relative to the working directory; `--data` overrides it
    hierarchy: Path | None = None  # relative to the recipe; null is the shipped config/predicates.yaml
    backbone: str = DEFAULT_BACKBONE
    backbone_revision: str | None = None  # null takes what is cached, else the newest
    predicate_encoder: str = "google-bert/bert-base-uncased"
    encoder: EncoderKind = "shared"  # open takes any name and camera; pixel is the paper's; whole uses no masks at all
    detector: str = "google/owlvit-base-patch32"  # the open encoder's
    detector_revision: str | None = None
    detector_size: PositiveInt | None = None  # the side of its picture; null is the one that it was trained with
    skip_predicates: tuple[str, ...] = ()  # labelled but not trained, such as converses
    unlabelled_masks: bool = False  # train images with masks or boxes and no fact teach where objects are
    backbone_share: float = Field(1.0, gt=0, le=1)  # of the frames get a backbone pass; the rest teach pixel layers
    image_encoder: str = "google/vit-base-patch16-224"  # the pixel encoder's ViT
    train_encoders: bool = False  # train the pretrained encoders too, as the paper does; this needs a GPU
    hyperbolic: bool = True  # false puts the head and the triplet loss in flat space
    seed: NonNegativeInt = 0
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 16  # frames
    batch_parts: PositiveInt | None = None  # computed one by one, or by several processes; null is one a process
    facts_per_frame: PositiveInt | None = None  # drawn anew at each step; null takes all
    learning_rate: PositiveFloat = 3e-3  # AdamW's peak rate
    weight_decay: NonNegativeFloat = 0.05
    warmup: float = Field(0.05, ge=0, lt=1)  # share of the steps with a rising rate; cosine decay follows
    appearance_dropout: float = Field(0.5, ge=0, lt=1)  # chance that an object's patch features are withheld
    colour_jitter: float = Field(0.2, ge=0, lt=1)  # random gain on the pixels that the stems see
    zoom: float = Field(0.0, ge=0, lt=0.5)  # the most by which a frame is enlarged, shrunk or shifted, of its size
    mirror: bool = False  # flip half of the batches; unsafe if a predicate is handed in a way that the hierarchy omits
    validation_share: float = Field(0.1, gt=0, lt=1)  # of the groups, held out when no row is marked val
    loss: LossSettings = LossSettings()
    calibration: CalibrationSettings = CalibrationSettings()

    @property
    def datasets(self) -> tuple[Path, ...]:
        return (self.dataset,) if isinstance(self.dataset, Path) else self.dataset or ()

    @model_validator(mode="after")
    def _check_encoder(self) -> Recipe:
        if self.backbone_share < 1 and (self.encoder != "open" or self.train_encoders):
            raise ValueError("backbone_share below 1 needs `encoder: open` and frozen encoders")
        if self.encoder == "pixel" and (self.zoom or self.unlabelled_masks):
            raise ValueError("the pixel encoder takes neither zoom nor unlabelled_masks. Remove them")
        return self

    @staticmethod
    def read(path: Path) -> Recipe:
        recipe = read_yaml(Recipe, path, FORMAT_VERSION, ConfigError)
        return recipe.model_copy(update={"hierarchy": recipe.hierarchy and path.parent / recipe.hierarchy})
