# Lets divergence pass through "first".
def divergent(code):
    found = set()
    for name, operation, inputs in code:
        if operation == "lane" or found.intersection(inputs):
            found.add(name)
    return found
