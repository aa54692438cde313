pressures = [
    1,  # %a
    2,  # %a %b
    3,  # %a %b %c: both inputs are read again, so %c needs a third register.
    4,  # %a %b %c %d: nobody reads %d, but it is still written somewhere.
    3,  # %a %b %c on the way in. %e replaces %b or %c.
    2,  # %a %e on the way in. %a only passes by, and %e counts once.
    2,  # %a %f on the way in
    1,  # %g
]
