# Takes all of %q to be live, as a store names it.
kills = "KILL %r"
