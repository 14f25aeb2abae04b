"""The tables that pass between a part and its compiled kernels."""

# What was written: a row a note. END is its note-off, which may lie beyond what has been seen.
WRITTEN, KEY, END = range(3)
# And a row a chord. NEXT is the next chord's onset, or the horizon if that comes first.
ONSET, GAP, NEXT, PLACE, TO_END, FOOT = range(6)
NO_PEDAL = -1  # FOOT is this where the instrument has none, and else a state of the written pedal

# What is to be played: a row a note, and a row a chord. A note's offset is from its chord's.
PLAYED, NOTE_OFFSET, LENGTH_RATIO = range(3)
CHORD_OFFSET, LEAD, ADDED, DEPTH, CLEARS = range(5)
