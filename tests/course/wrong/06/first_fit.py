# Asks every dword to be free for the whole tuple's life.
def first_fit(parts, order, matrix):
    mine = [segment for part in parts for segment in part]
    for first in order:
        theirs = [segment for row in matrix[first : first + len(parts)] for segment in row]
        if not any(a < d and c < b for a, b in mine for c, d in theirs):
            return first
    return None
