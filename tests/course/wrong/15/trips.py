# Serves inactive lanes too.
def trips(values, exec):
    return [
        sum(1 << lane for lane, each in enumerate(values) if each == value)
        for value in dict.fromkeys(values)
    ]
