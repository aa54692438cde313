# Takes any overlap for a conflict.
removable = {1: True, 2: False, 4: False, 6: True}
