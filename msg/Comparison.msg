# How well one state is answered on the saved examples, before and after adapting.

string state
string split    # train: the examples themselves, so `after` flatters; val: rows that were held out
uint32 facts
float32 before  # balanced accuracy; NaN if the model had no guess
float32 after
