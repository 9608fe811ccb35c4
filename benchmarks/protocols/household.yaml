# The paper's BEHAVIOR states (its Table 9), on our household renders.
name: household
shared_frames: true
seen:
  - Open(bottom cabinet)
  - Open(drawer)
  - Open(microwave)
  - Open(oven)
  - Open(top cabinet)
  - Inside(apple, top cabinet)
  - Inside(club sandwich, microwave)
  - Inside(pizza, microwave)
  - Inside(plate, bottom cabinet)
  - Inside(plate, bottom cabinet no top)
  - NextTo(apple, coffee cup)
  - NextTo(coffee cup, cola bottle)
  - NextTo(croissant, cheesecake)
  - NextTo(pizza, microwave)
  - NextTo(plate, coffee cup)
  - OnLeft(apple, coffee cup)
  - OnLeft(coffee cup, cola bottle)
  - OnLeft(croissant, cheesecake)
  - OnLeft(pizza, microwave)
  - OnLeft(plate, coffee cup)
  - OnTop(apple, plate)
  - OnTop(cheesecake, plate)
  - OnTop(coffee cup, breakfast table)
  - OnTop(cola bottle, countertop)
  - OnTop(plate, breakfast table)
  - Touching(apple, plate)
  - Touching(cheesecake, plate)
  - Touching(coffee cup, breakfast table)
  - Touching(cola bottle, breakfast table)
  - Touching(croissant, plate)
unseen_combinations:
  - Inside(apple, microwave)
  - Inside(coffee cup, top cabinet)
  - Inside(plate, microwave)
  - NextTo(apple, plate)
  - NextTo(plate, microwave)
  - OnTop(coffee cup, plate)
  - OnTop(apple, breakfast table)
  - OnTop(apple, microwave)
  - OnLeft(apple, plate)
  - OnLeft(coffee cup, apple)
  - Touching(apple, breakfast table)
  - Touching(coffee cup, plate)
novel_predicates:
  - Closed(bottom cabinet)
  - Closed(drawer)
  - Closed(microwave)
  - Closed(top cabinet)
  - Contains(bottom cabinet, plate)
  - Contains(drawer, plate)
  - Contains(top cabinet, drawer)
  - OnRight(apple, coffee cup)
  - OnRight(coffee cup, cola bottle)
  - OnRight(plate, coffee cup)
  - Under(breakfast table, coffee cup)
  - Under(breakfast table, plate)
  - Under(plate, apple)
# For the vision-language model.
questions:
  Open: Is the {0} open?
  Closed: Is the {0} closed?
  Inside: Is the {0} inside the {1}?
  Contains: Does the {0} hold the {1} inside it?
  NextTo: Does the {0} stand right beside the {1}?
  OnLeft: Does the {0} stand just to the left of the {1}?
  OnRight: Does the {0} stand just to the right of the {1}?
  OnTop: Does the {0} rest directly on the {1}?
  Under: Is the {0} directly under the {1}?
  Touching: Is the {0} in contact with the {1}?
  LeftOf: Is the {0} further left in the picture than the {1}?
  RightOf: Is the {0} further right in the picture than the {1}?
  Clear: Is the top of the {0} free, with nothing resting on it?
