# Forgets the granule.
predicted = {("gfx906", 41): 6, ("gfx90a", 100): 5, ("gfx1030", 65): 15, ("gfx1100", 40): 16}
