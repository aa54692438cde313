def cascade(mine, theirs, fresh):
    number = mine or fresh
    return number if number > theirs else None
