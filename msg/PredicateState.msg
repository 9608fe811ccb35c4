# The answer to one query.

uint8 TRUTH_UNKNOWN=0
uint8 TRUTH_TRUE=1
uint8 TRUTH_FALSE=2

std_msgs/Header header  # of the frame that the answer was read from; empty if there was none
string query            # as it was asked
uint8 truth             # act on this, not on the probability
float32 probability     # that the query holds; the best guess when UNKNOWN; NaN if there is none
string reason           # why the truth is UNKNOWN; otherwise empty
