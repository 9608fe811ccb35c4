"""How a model with a relation head finds objects. The numbers were chosen on validation photographs."""

from __future__ import annotations

from phier.perception.settings import Finding, Outlining, Things
from phier.pretrained.backbone import Pretrained

SAM = Pretrained(name="facebook/sam2.1-hiera-tiny", revision="de431c4043854a71d8101e17995dfe596bf101a5")
# What is looked for under no name. Each stands for many things of about its looks.
# fmt: off
NOUNS = (
    "floor", "rug", "table", "desk", "counter", "stove", "stool", "chair", "armchair", "sofa", "bed", "shelf",
    "cabinet", "fridge", "microwave", "drawer", "sink", "basket", "bin", "box", "bowl", "pot", "pan", "cup", "glass",
    "jar", "vase", "plate", "tray", "cutting board", "cloth", "towel", "paper", "book", "laptop", "keyboard", "phone",
    "remote control", "block", "cube", "ball", "apple", "fruit", "vegetable", "banana", "spoon", "knife", "pen", "tool",
    "bottle", "kettle", "lamp", "plant", "can", "shoe", "hat", "bread", "cake", "cushion", "blanket", "clothes", "cat",
    "dog", "bag", "screen", "picture", "hand", "robot gripper", "robot arm", "person", "wall", "door", "window",
)
# fmt: on


def for_shapes(finding: Finding, has_proposals: bool) -> Finding:
    """From how a picture model finds objects. Unnamed things need OWL-ViT's proposals."""
    changes = {
        "detectors": tuple(one for one in finding.detectors if one != "trained-masks"),
        "outlining": Outlining(model=SAM),
        "colour_outlines": True,
        "things": Things(nouns=NOUNS) if has_proposals else None,
    }
    return finding.model_copy(update=changes)
