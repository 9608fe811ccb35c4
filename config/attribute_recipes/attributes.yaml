# The shipped `attributes` model, from the objects of `phier render household` and `phier render blocks`.
format_version: 1
max_per_pair: 10
# Validation on renders would train on and on. These two were chosen on real photographs, which lose from that.
steps: 200
alpha: 0.7
rename:
  bottom cabinet: cabinet
  top cabinet: cabinet
  breakfast table: table
  cheesecake: cake
  club sandwich: sandwich
  coffee cup: cup
  cola bottle: bottle
  bottom cabinet no top: null
  countertop: null
  ajar: null
  # The renders paint every material alike, so materials are left to the backbone.
  ceramic: null
  metal: null
  paper: null
  plastic: null
  wood: null
more_attributes: [wooden, metal, plastic, glass, ceramic, paper, fabric]
more_objects:
  [bag, ball, basket, bread, chair, door, fork, fridge, jar, kettle, knife, laptop, lemon, pan, pen, phone, shoe, spoon,
   tomato, towel, toy, tray]
