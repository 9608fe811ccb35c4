# The watched facts.

builtin_interfaces/Time stamp  # when they were published; each state has the header of its own frame
PredicateState[] states
