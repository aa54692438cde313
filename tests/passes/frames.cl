// Functions whose frames take the less common paths through frame lowering.
#define CALLED __attribute__((noinline))

typedef int wide __attribute__((ext_vector_type(16)));

extern int elsewhere(int);

CALLED int realigned(int i) {
  volatile int table[20] __attribute__((aligned(64)));
  table[i] = i;
  return table[3];
}

CALLED int on_the_stack(wide a, wide b, wide c) { return a.s0 + b.s5 + c.sf; }

CALLED int passes_on_the_stack(int i) { return on_the_stack(i, i + 1, i + 2) + i; }

CALLED int calls_out(int i) { return elsewhere(i) + elsewhere(i + 1); }

CALLED int ends_in_a_call(int i) { return realigned(i + 1); }

CALLED int recursive(int i) { return i < 2 ? i : recursive(i - 1) * recursive(i - 2); }

kernel void large(global int *out, int i) {
  volatile int table[1500];
  volatile char odd[3];
  volatile long aligned[2] __attribute__((aligned(32)));
  table[i] = odd[i] = aligned[i] = i;
  *out = table[1499] + odd[1] + aligned[1];
}

kernel void caller(global int *out, int i) {
  *out = passes_on_the_stack(i) + ends_in_a_call(i) + on_the_stack(i, i, i);
}

kernel void open_caller(global int *out, int i) { *out = calls_out(i); }

kernel void flat(global long *address) { *(int *)*address = 1; }
