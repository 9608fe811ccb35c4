# One way to describe an object.

string attribute
string object
float32 probability  # among all the pairs that were offered
