# Gives the unread result no register.
pressures = [1, 2, 3, 3, 3, 2, 2, 1]
