# How predicates relate. Training reads this file; a model keeps a copy of it.
#
#   parent    a more general predicate that this one implies
#   opposite  a predicate that never holds together with this one
#   converse  the same relation with the two arguments swapped
#   also      a predicate that makes this one true too, in a model that knows it
#   rivals    other answers to where the first object is; they guide guesses about untaught combinations
#   related   predicates that are judged from the same cues
#   refutes   predicates that are false of this one's last argument wherever this one is TRUE
#   implies   further facts about its objects, a and b, that follow from it
#   single    it holds of one second argument at a time
#   of        the nouns of what can have a state. Of any other name it is UNKNOWN
#   words, opposite_words   of a state that is read from an object's looks: see docs/queries.md
#
# The triplet loss pulls together predicates that few links join. The norm loss puts a predicate further from
# the centre of the Poincare ball the more ancestors it has. Write each link but `parent` and `also` on either side.
format_version: 1
source: model-labelled
predicates:
  Touching:
    meaning: a and b are in contact
    implies: ["Touching(b, a)"]
  OnTop:
    meaning: a rests directly on b
    parent: Touching
    rivals: [Inside]
    implies: ["not OnTop(b, a)", "not Beneath(a, b)", "not Clear(b)"]
    single: true
  Stacked:
    meaning: a rests directly on b, and both are blocks or the like
    parent: OnTop
    single: true
  Under:
    meaning: b rests directly on a, or a is beneath b
    parent: Touching
    converse: OnTop
    also: Beneath
  Beneath:
    meaning: a is in the open space under b, as a shoe under a chair
    implies: ["not Beneath(b, a)"]
  Inside:
    meaning: a is within b
    parent: Touching
    implies: ["not Inside(b, a)"]
  Contains:
    meaning: b is within a
    parent: Touching
    converse: Inside
  Lifted:
    meaning: a is held by the gripper, and rests on nothing
    rivals: [OnTop, Stacked, Inside]
    refutes: [OnTop, Stacked]
  Holding:
    meaning: the gripper or hand a holds b
    related: [Lifted]
    refutes: [OnTop, Stacked]
    words: "{a} holding a {b}"
    opposite_words: "empty {a} near a {b}"
    of: [gripper, hand, claw, arm, robot, manipulator, end effector]
  Clear:
    meaning: nothing rests on a
    related: [Under]

  NextTo:
    meaning: a and b are side by side and near, relative to their sizes
    related: [Touching]
    implies: ["NextTo(b, a)"]
  LeftOf:
    meaning: a is left of b as the camera sees it, at any distance
    related: [OnLeft]
  RightOf:
    meaning: a is right of b as the camera sees it, at any distance
    opposite: LeftOf
    converse: LeftOf
    related: [OnRight]
  InFrontOf:
    meaning: a is nearer to the camera than b, and about in line with it
    related: [LeftOf]
    implies: ["not InFrontOf(b, a)"]
  Behind:
    meaning: a is farther from the camera than b, and about in line with it
    converse: InFrontOf
  OnLeft:
    meaning: a is next to b and left of it; with one argument, a is at the left end of its travel
    parent: NextTo
    implies: ["LeftOf(a, b)"]
  OnRight:
    meaning: a is next to b and right of it; with one argument, a is at the right end of its travel
    parent: NextTo
    opposite: OnLeft
    converse: OnLeft

  Open:
    meaning: the door, lid or drawer a is open
    words: open
    opposite_words: closed
    of: [door, doorway, gate, hatch, flap, lid, cover, cap, window, shutter, blind, curtain, slider, garage, trunk, hood,
      drawer, cabinet, cabinetry, cupboard, wardrobe, closet, locker, safe, pantry, dresser, chest, chest of drawers,
      bureau, credenza, sideboard, nightstand, night stand, vanity, mailbox, cage, compartment,
      fridge, refrigerator, freezer, dishwasher, oven, stove, cooker, grill, washer, dryer, machine, microwave, fryer,
      printer, scanner, incubator, centrifuge, blender, maker, kettle, teapot, pot, saucepan, casserole, toilet,
      box, carton, package, parcel, packet, pack, case, crate, container, bin, basket, hamper, tote, tub, bucket, trash,
      trashcan, dustbin, wastebasket, toolbox, tupperware, lunchbox, cooler, jar, bottle, flask, thermos, can, tin,
      canister, tube, bag, backpack, rucksack, handbag, purse, wallet, suitcase, luggage, briefcase, sack, envelope,
      book, notebook, textbook, binder, folder, magazine, laptop, umbrella, scissors, pliers, valve, lock, padlock,
      gripper, hand, claw, car]
  Closed:
    meaning: the door, lid or drawer a is shut
    opposite: Open
  TurnedOn:
    meaning: the light or appliance a is on
    related: [Open]
    words: "{a} that is switched on"
    opposite_words: "{a} that is switched off"
    of: [light, lamp, bulb, lightbulb, led, lantern, flashlight, torch, chandelier, candle, fireplace, switch, button,
      screen, monitor, display, tv, television, tvmonitor, projector, computer, laptop, tablet, phone, smartphone,
      cellphone, radio, speaker, stereo, router, printer, scanner, camera, clock, scale, device, appliance, machine,
      stove, stovetop, cooktop, hob, cooker, burner, grill, oven, microwave, toaster, fryer, kettle, blender, mixer,
      maker, dishwasher, washer, dryer, fridge, refrigerator, iron, fan, heater, conditioner, vacuum, cleaner, drill,
      tap, faucet, sink, shower]
  TurnedOff:
    meaning: the light or appliance a is off
    opposite: TurnedOn
    related: [Closed]
  Full:
    meaning: the container a is filled
    words: full
    opposite_words: empty
    of: [cup, mug, glass, wineglass, tumbler, teacup, goblet, beaker, jug, pitcher, carafe, vase, jar, bottle, flask,
      thermos, kettle, teapot, can, tin, canister, tube, dispenser, shaker, blender, spoon, ladle, scoop,
      bowl, colander, strainer, ashtray, pot, saucepan, casserole, pan, skillet, wok, dish, plate, saucer, platter, tray,
      bin, basket, crate, tub, tote, bucket, hamper, caddy, container, holder, trash, trashcan, dustbin, wastebasket,
      toolbox, tupperware, lunchbox, cooler, box, carton, case, bag, backpack, suitcase, sack, tank, barrel, cart,
      trolley, pallet, sink, basin, bathtub, bath, drawer, shelf, shelves, bookshelf, bookcase, rack, cabinet, cupboard,
      wardrobe, closet, locker, fridge, refrigerator, freezer, dishwasher, oven, microwave, washer, dryer, machine,
      gripper, hand]
  Empty:
    meaning: nothing is in the container a
    opposite: Full
  Upright:
    meaning: a stands the right way up
    words: "{a} standing upright"
    opposite_words: "{a} lying on its side"
