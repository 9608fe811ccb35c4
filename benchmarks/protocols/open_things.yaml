# The val pictures of two sets in which all things of a name are plainly open, or plainly shut, by their files' stems.
# They were model-labelled from contact sheets, before any answer was seen. No phrase or crop was chosen on them.
real_homes:
  Open(door): {true: 0650 0993 1002 1004 1145 1182, false: 0432 0474 0476 0618 0635 0801 0962 0970 1330 1332 1338 1368}
  Open(closet): {true: 0993 1004 1011 1145, false: "0962"}
  Open(cabinet): {false: 0285 0441 0476 0613 0618 0620 0633 0637 0785 0787 0803 0810 0812 0814 0833 0837 0839 1332}
  Open(drawer): {false: 0062 0620 0633 0635 0785 0803 0812 0814 0837 0970 0995 1145 1153 1157 1195 1332}
  Open(dresser): {true: "1004", false: 0062 0970 1153 1195}
  Open(box): {true: "0618"}
  Open(refrigerator): {false: 0812 1336}
  Open(microwave): {false: 0785 0812}
  Open(oven): {false: "0785"}
real_things:
  Open(door): {true: "418049"}
  Open(cabinet): {false: 069468 090122 172040 177977 314370 408805}
  Open(drawer): {false: 069468 314370}
  Open(refrigerator): {true: "401416", false: 069468 090122 172040 180239 214704}
  Open(microwave): {false: 090122 172040 408805 535506}
  Open(oven): {false: 172040 177977 314370 401416 408805 535506}
  Open(laptop): {true: 084284 213003 262162 294920 417802 516008 520199, false: "106497"}
