"""Two independent judges of an allocation: a symbolic checker and a wave simulator."""
