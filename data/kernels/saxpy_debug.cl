// saxpy compiled with -g. Its MIR holds debug values, which must not change the allocation.
#include "saxpy.cl"
