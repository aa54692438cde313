predicted = {
    ("gfx906", 41): 5,  # Holds 44, and 256 // 44 is 5.
    ("gfx90a", 100): 4,  # Holds 104, and 512 // 104 is 4.
    ("gfx1030", 65): 12,  # Holds 80, and 1024 // 80 is 12.
    ("gfx1100", 40): 16,  # Holds 48. The file has room for 32, but the SIMD only for 16.
}
