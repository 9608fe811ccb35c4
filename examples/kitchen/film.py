"""Write kitchen.png and kitchen.mp4, in which a mug is put into a drawer, that is shut, and an arm passes."""

from __future__ import annotations

from pathlib import Path

import av
from PIL import Image

from phier.sim.kitchen_world import KitchenWorld

SEED, RATE, STEPS = 1004, 4, 4  # frames a second, and for each part of the story
OPEN, SWEEP = 0.85, 1.16  # a share of the drawer's travel; how far the arm goes, in metres


def main() -> None:
    world, folder = KitchenWorld(3, SEED), Path(__file__).parent
    with av.open(folder / "kitchen.mp4", "w") as video:
        stream = video.add_stream("libx264", RATE, width=480, height=360)

        def add() -> None:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(world.render().pixels, "rgb24")))

        def film(start: float, end: float) -> None:
            for step in range(1, STEPS + 1):
                world.openings["drawer"] = start + (end - start) * step / STEPS
                add()

        film(0, 0)
        film(0, OPEN)
        world.move("mug", "countertop", "drawer")
        Image.fromarray(world.render().pixels).save(folder / "kitchen.png")
        film(OPEN, OPEN)
        film(OPEN, 0)
        for step in range(2 * STEPS):  # so that `phier label` has enough different pictures of the shut drawer
            world.arm = SWEEP * step / (2 * STEPS)
            add()
        video.mux(stream.encode())


if __name__ == "__main__":
    main()
