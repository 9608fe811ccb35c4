# A predicate that the model can answer.

string name          # such as "OnTop"
uint8 arguments      # how many it takes
string meaning       # with a and b for those; empty for one that was taught under a new name
bool taught          # `adapt` has learned it from examples, for some objects at least
string[] taught_for  # those objects, such as "Open(* drawer)", where * is any or no colour; * alone is anything
bool certified       # `phier certify` has bounded its share of wrong answers
