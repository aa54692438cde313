removable = {
    1: True,  # %a dies at the copy.
    2: False,  # Row 3 changes %c, and row 5 still wants the old value from %b.
    4: True,  # Both stay live, but neither changes.
    6: True,  # %f changes, but %e is dead by then.
}
