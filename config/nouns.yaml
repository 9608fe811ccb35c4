# What a home, an office or a lab has in view. A name competes with these for each box, so that a plain door is no
# fridge, and `phier find` with no names lists them. `phier fit seeing` reads this file, and the model keeps a copy.
format_version: 1
source: model-labelled
nouns: [
  floor, wall, ceiling, door, window, window blind, curtain, stairs, fireplace, radiator, rug, light switch, power outlet,
  door handle, table, desk, coffee table, counter, nightstand, dresser, cabinet, wardrobe, drawer, shelf, bookshelf,
  chair, armchair, stool, bench, sofa, bed, pillow, blanket, lamp, ceiling light, mirror, picture, whiteboard, clock, fan,
  plant, flowers, vase, candle, figurine,
  fridge, stove, oven, microwave, dishwasher, washing machine, toaster, kettle, coffee maker, blender, sink, tap, toilet,
  bathtub, shower, towel, toilet paper, soap, toothbrush, hair dryer, sponge, broom, vacuum cleaner,
  cup, glass, wine glass, bottle, jar, can, carton, jug, bowl, plate, pot, pan, lid, tray, cutting board, knife, fork,
  spoon, spatula, napkin, cloth,
  apple, banana, orange, lemon, grapes, strawberry, tomato, carrot, broccoli, potato, onion, corn, mushroom, salad, egg,
  bread, sandwich, pizza, cake, donut, cookie, meat, cheese,
  box, basket, bin, bucket, bag, backpack, suitcase, clothes, shoe, hat, glove, umbrella, glasses, wallet, keys,
  book, paper, folder, pen, scissors, tape, stapler, laptop, keyboard, computer mouse, monitor, television, computer,
  printer, speaker, phone, tablet, remote control, camera, headphones, cable,
  hammer, screwdriver, wrench, pliers, drill, ladder, toy, teddy bear, doll, ball, block, guitar, piano, bicycle, car,
  person, hand, cat, dog, bird, tree, robot arm, robot gripper,
]
