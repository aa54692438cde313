def in_sequence(moves):
    return list(moves)
