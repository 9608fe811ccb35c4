# Which attributes exclude each other. HasAttribute weighs an attribute against the others of its group, and no more.
# An attribute model keeps a copy of this file.
format_version: 1
source: model-labelled
groups:
  colour: [red, orange, yellow, green, cyan, blue, purple, pink, brown, black, white, grey, beige, gold, silver]
  material: [wooden, metal, plastic, glass, ceramic, paper, fabric, leather, rubber, stone]
  opening: [open, closed]
  filling: [empty, full]
  cutting: [whole, sliced]
synonyms:
  gray: grey
  violet: purple
  turquoise: cyan
  wood: wooden
  metallic: metal
  steel: metal
  porcelain: ceramic
  cardboard: paper
  cloth: fabric
  opened: open
  shut: closed
  filled: full
  cut: sliced
