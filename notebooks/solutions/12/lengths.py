lengths = [
    2,  # %in and %out. The next load is a vector one.
    3,  # %a, %b and %c. The next reads %a.
    2,  # %d and %e: %b belongs to the run before. The add ends it, and %f is alone.
]
