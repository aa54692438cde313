def stalls(inputs):
    vgprs = {int(name[1:]) for name in inputs if name[0] == "v"}
    pairs = {int(name[1:]) // 2 for name in inputs if name[0] == "s"}
    banks = len({each % 4 for each in vgprs}) + len({each % 8 for each in pairs})
    return len(vgprs) + len(pairs) - banks
