def divergent(code):
    found = set()
    for name, operation, inputs in code:
        if operation == "lane" or (operation == "add" and found.intersection(inputs)):
            found.add(name)
    return found
