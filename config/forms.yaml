# The form of each everyday noun. The same two boxes mean "in" if the lower is a bowl, and "on" if it is a plate.
# A name takes the form of its last listed noun: "red salad bowl 2" is a bowl. Other names have no form, and are judged
# by their outlines alone. `phier fit relations` reads this file, and the model keeps a copy.
format_version: 1
source: model-labelled
forms:
  floor: [floor, ground, flooring, lawn, grass, pavement, road, carpet]
  rug: [rug, doormat, floor mat, door mat, yoga mat, pallet]
  table: [table, desk, tabletop, workbench, worktable, workstation, workspace, cart, trolley, surface, conveyor, stand]
  counter: [counter, countertop, worktop, island, stove, stovetop, cooktop, hob, cooker, nightstand, night stand, sideboard,
    dresser, chest of drawers, bureau, credenza, vanity, ledge, sill, windowsill, platform, ottoman, pouf, piano, step]
  stool: [stool, bench, footstool, barstool]
  chair: [chair, seat, highchair, wheelchair]
  sofa: [sofa, couch, armchair, arm chair, settee, loveseat, recliner, futon]
  bed: [bed, mattress, cot, crib]
  shelf: [shelf, shelves, shelving, bookshelf, bookshelves, bookcase, rack, pantry]
  cabinet: [cabinet, cabinetry, cupboard, wardrobe, closet, locker, fridge, refrigerator, freezer, dishwasher, oven, washer,
    dryer, washing machine, safe]
  appliance: [microwave, microwave oven, toaster oven, air fryer, printer, incubator, centrifuge, machine]
  drawer: [drawer]
  sink: [sink, basin, washbasin, bathtub, bath]
  bin: [bin, basket, crate, tub, tote, bucket, hamper, caddy, container, trash, trashcan, trash can, garbage can, dustbin,
    wastebasket, waste container, dish rack, drying rack, drainer, toolbox, tupperware, lunchbox, cooler, organizer]
  box: [box, carton, package, parcel, packet, pack, case, cereal, toaster, speaker, radio, router, computer]
  bowl: [bowl, colander, strainer, sieve, mortar, ramekin, ashtray]
  pot: [pot, saucepan, casserole, stockpot, cauldron, flowerpot, planter]
  pan: [pan, skillet, wok, dish, dustpan]
  cup: [cup, mug, glass, tumbler, teacup, beaker, holder, jug, pitcher, goblet, vase, jar]
  plate: [plate, saucer, platter, coaster, lid, burner, trivet, frisbee, disc]
  board: [board, tray, chopping block, scale]
  cloth: [cloth, towel, napkin, mat, placemat, mousepad, pad, paper, sheet, rag, dishcloth, tissue, newspaper, magazine,
    envelope, card, folder, shirt, tablecloth]
  book: [book, notebook, textbook, binder, laptop, keyboard, tablet, phone, smartphone, cellphone, wallet, calculator,
    remote, remote control, sponge, soap, eraser, sandwich, toast, pizza]
  block: [block, cube, brick, dice, die, lego]
  ball: [ball, apple, orange, lemon, lime, peach, pear, plum, tomato, onion, potato, egg, pepper, strawberry, mushroom,
    garlic, kiwi, avocado, mango, fruit, broccoli, cabbage, lettuce, melon, muffin, cupcake, donut, doughnut, bun, grape]
  stick: [banana, carrot, corn, cucumber, zucchini, eggplant, sausage, baguette, spoon, fork, knife, knives, spatula, ladle,
    whisk, tongs, chopstick, straw, utensil, pen, pencil, marker, brush, toothbrush, screwdriver, wrench, spanner, hammer,
    pliers, scissors, ruler, key, glasses, sunglasses, pipette, tube, stick, screw, bolt, flashlight]
  bottle: [bottle, flask, thermos, kettle, teapot, lamp, plant, candle, ketchup, shampoo, spray, dispenser, blender, flower]
  can: [can, tin, canister, cylinder, tape, roll, soda, shaker, battery]
  lump: [hat, cap, helmet, shoe, boot, slipper, sneaker, sandal, sock, glove, toy, doll, teddy, bear, mouse, headphones,
    camera, clock, bread, loaf, croissant, cake, cheesecake, cheese, stapler, drill, scarf, watch]
  cushion: [cushion, pillow, blanket, jacket, coat, sweater, clothes, cat, dog]
  bag: [bag, backpack, rucksack, handbag, purse, suitcase, luggage, briefcase, sack, guitar]
  screen: [screen, monitor, tv, television, tvmonitor, display, picture, frame, painting, poster, mirror, window, whiteboard]
  gripper: [gripper, hand, claw, arm, robot, manipulator, end effector]
