# Takes a subregister's number for a register's.
parts = {
    "%address.sub1": "v1",
    "%args.sub0": "s0",
    "%args.sub2_sub3": "s[2:3]",
    "%tile.sub3_sub4_sub5": "v[3:5]",
}
