"""How a model with a relation head finds objects. The numbers were chosen on validation photographs."""

from __future__ import annotations

from phier.perception.forms import FURNITURE, SURFACES, Forms
from phier.perception.settings import Finding, Outlining, Sizing, Things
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


def for_shapes(finding: Finding, forms: Forms, has_proposals: bool) -> Finding:
    """From how a picture model finds objects. Unnamed things need OWL-ViT's proposals."""
    others = tuple(form for form in forms.forms if form not in (*SURFACES, *FURNITURE))
    sizings = (
        Sizing(forms=SURFACES, size_weight=0.6, filling_bonus=1.5),
        Sizing(forms=FURNITURE, size_weight=0.6),
        Sizing(forms=others, filling_bonus=-1.5),
    )
    changes = {
        "detectors": tuple(one for one in finding.detectors if one != "trained-masks"),
        "scoring": finding.scoring.model_copy(update={"sizing": Sizing(size_weight=0.3), "form_sizings": sizings}),
        "placing": finding.placing.model_copy(update={"sharpness": 3.5, "nowhere_score": -4.0, "nested_opening": 0.3}),
        "outlining": Outlining(model=SAM),
        "colour_outlines": True,
        "things": Things(nouns=NOUNS) if has_proposals else None,
    }
    return finding.model_copy(update=changes)
