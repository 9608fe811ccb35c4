format_version: 1
predicates:
  on(?x, ?y): OnTop(?x, ?y)
  handempty: derived
  charged: keep
objects: {cup_1: red mug}
constraints:
  - at_most_one: on(?x, *)
  - acyclic: on
