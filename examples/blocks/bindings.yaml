# What domain.pddl means to the model. An object such as red_block needs no entry: it is read as "red block".
format_version: 1
predicates:
  on(?x, ?y): OnTop(?x, ?y)
  ontable(?x): OnTop(?x, table)
  clear(?x): Clear(?x), not Lifted(?x)  # in this domain, a block in the hand is not clear
  holding(?x): Lifted(?x)
  handempty: derived  # it follows from the constraints
constraints:
  - exactly_one: on(?x, *), ontable(?x), holding(?x)  # where each block is
  - exactly_one: on(*, ?x), clear(?x), holding(?x)  # what is above it
  - exactly_one: holding(*), handempty
  - acyclic: on
