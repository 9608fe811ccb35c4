"""How a model with a relation head finds objects. The numbers were chosen on validation photographs."""

from __future__ import annotations

from phier.perception.forms import FURNITURE, SURFACES, Forms
from phier.perception.settings import Finding, Outlining, Sizing
from phier.pretrained.backbone import Pretrained

SAM = Pretrained(name="facebook/sam2.1-hiera-tiny", revision="de431c4043854a71d8101e17995dfe596bf101a5")
PLAIN_KINDS = ("block",)  # that look in photographs as they do in renders, so that the picture head judges them best


def with_forms(finding: Finding, forms: Forms) -> Finding:
    others = tuple(form for form in forms.forms if form not in (*SURFACES, *FURNITURE))
    sizings = (
        Sizing(forms=SURFACES, size_weight=0.6, filling_bonus=1.5),
        Sizing(forms=FURNITURE, size_weight=0.6),
        Sizing(forms=others, filling_bonus=-1.5),
    )
    scoring = finding.scoring.model_copy(update={"sizing": Sizing(size_weight=0.3), "form_sizings": sizings})
    placing = finding.placing.model_copy(update={"sharpness": 3.5, "nowhere_score": -4.0})
    return finding.model_copy(update={"scoring": scoring, "placing": placing, "outlining": Outlining(model=SAM)})
