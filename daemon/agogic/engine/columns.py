"""The tables that pass between a part and its compiled kernels."""

# What was written: a row a note. A drum's KEY is the General MIDI key that it stands for. END is its
# note-off, which may lie beyond what has been seen.
WRITTEN, KEY, END = range(3)
# How its channel is directed: a row a note. LIFT is what `melody` adds to its velocity.
LEVEL, LEGATO, LIFT = range(3)
# And a row a chord. NEXT is the next chord's onset, or the horizon if that comes first.
# TOP_NEXT is the same for the next note that could continue the chord's top voice.
ONSET, GAP, NEXT, TOP_NEXT, PLACE, TO_END, FOOT = range(7)
NO_PEDAL = -1  # FOOT is this where the instrument has none, and else a state of the written pedal

# What is to be played: a row a note, and a row a chord. A note's offset is from its chord's.
PLAYED, NOTE_OFFSET, LENGTH_RATIO = range(3)
CHORD_OFFSET, LEAD, ADDED, DEPTH, CLEARS = range(5)
