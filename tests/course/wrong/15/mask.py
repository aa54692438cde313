# Switches off only lane 0.
mask = 0xFFFF_FFFF_FFFF_FFFE
