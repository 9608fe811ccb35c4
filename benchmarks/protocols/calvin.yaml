# The paper's CALVIN states (its Tables 7 and 8).
name: calvin
seen:
  - Lifted(blue block)
  - OnRight(slider)
  - Open(drawer)
  - TurnedOn(lightbulb)
  - Inside(blue block, drawer)
  - Inside(pink block, drawer)
  - OnTop(blue block, table)
  - Stacked(blue block, pink block)
  - Stacked(blue block, red block)
unseen_combinations:
  - Lifted(pink block)
  - Inside(blue block, slider)
  - OnTop(pink block, table)
  - Stacked(pink block, blue block)
novel_predicates:
  - Closed(drawer)
  - OnLeft(slider)
  - TurnedOff(lightbulb)
  - Under(table, blue block)
novel_objects:
  - OnTop(red block, table)
  - Stacked(red block, blue block)
  - Stacked(red block, pink block)
  - TurnedOn(led)
# Training sees no mask of these. The red block is not among them, because a seen state of the paper names it.
withheld_objects: [led]
# For the vision-language model.
questions:
  Lifted: Is the robot holding the {0} in the air?
  OnRight: Is the sliding door pushed to the right?
  OnLeft: Is the sliding door pushed to the left?
  Open: Is the {0} open?
  Closed: Is the {0} closed?
  TurnedOn: Is the {0} lit?
  TurnedOff: Is the {0} switched off?
  Inside: Is the {0} inside the {1}?
  OnTop: Is the {0} lying on the {1}?
  Stacked: Is the {0} stacked on the {1}?
  Under: Is the {0} directly under the {1}?
