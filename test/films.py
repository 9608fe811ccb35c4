"""Drawn frames through a stream."""

from drawn_scenes import INTRINSICS, ColourDetector, drawn

from phier.perception.detect import Detection

CUP, PLATE, BOX = ("cup", 40, 120, 30, 36), ("plate", 150, 130, 50, 30), ("box", 20, 100, 76, 76)
ARM = ("arm", 20, 0, 70, 190)
LEFT = "LeftOf(cup, plate)"


class Film:
    def __init__(self, model, with_depth=False, **options):
        self.model, self.stream, self.time, self.with_depth = model, model.stream(**options), 0.0, with_depth
        self.stream.follow(["cup", "plate", "box"])

    def show(self, *things, after=1 / 15, **camera):
        picture, depth = drawn(things, **camera)
        self.time += after
        geometry = {"depth": depth, "intrinsics": INTRINSICS} if self.with_depth else {}
        return self.stream.look(picture, time=self.time, **geometry)

    @property
    def searches(self):
        return len(self.model.perceiver.detectors["proposals"].frames)


def at(thing, x=0, y=0):
    return (thing[0], thing[1] + x, thing[2] + y, *thing[3:])


def ids(view, name="cup"):
    return [one.id for one in sorted(view.objects(name), key=lambda one: one.box[0])]


def truth(answers):
    return answers[0].truth


def found_as(monkeypatch, name, levels):
    """The detector gives this name to the things that `levels` lists, with that evidence."""
    find = ColourDetector._find

    def mistaken(detector, picture, asked):
        if asked != name:
            return find(detector, picture, asked)
        found = [(one, level) for thing, level in levels.items() for one in find(detector, picture, thing).places]
        places = [one._replace(evidence=level, chance=1 / len(found)) for one, level in found]
        return Detection(places[0].evidence if places else -5.0, places)

    monkeypatch.setattr(ColourDetector, "_find", mistaken)
