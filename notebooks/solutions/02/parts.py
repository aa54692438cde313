parts = {
    "%address.sub1": "v6",  # 5 + 1
    "%args.sub0": "s8",  # 8 + 0
    "%args.sub2_sub3": "s[10:11]",  # 8 + 2 to 8 + 3
    "%tile.sub3_sub4_sub5": "v[13:15]",  # 10 + 3 to 10 + 5
}
