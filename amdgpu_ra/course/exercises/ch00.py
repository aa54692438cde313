"""Quizzes for chapter 00, Why did my kernel spill?"""

from amdgpu_ra.course.quizzes import Quiz, right, wrong

victim = Quiz(
    "There are two registers. `%late` and `%x` are in them, and now `%y` needs one. Which value "
    "would you send to memory?",
    wrong(
        "`%y`, since it came last",
        "The next two instructions read it. It would have to come straight back, and something "
        "else would have to leave after all.",
    ),
    wrong(
        "`%x`, since it is read only once",
        "That read is by the instruction that also reads `%y`, so both need a register just then.",
    ),
    right(
        "`%late`, since it sits idle the longest",
        "One store and one reload free its register for the whole of the crowded stretch.",
    ),
)

suspect = Quiz(
    "The kernel needs 83 VGPRs and a thread could have 256. Why does it get only 64?",
    wrong(
        "A thread cannot name more than 64 VGPRs",
        "An instruction can name any of `v0` to `v255`. The limit is the compiler's choice.",
    ),
    wrong(
        "The allocator packed the values badly",
        "It used all 64 that it was given. No packing gets 83 values into 64 registers.",
    ),
    right(
        "The compiler is leaving room for other threads",
        "Threads that must run together share the same 256. The question is how many must.",
    ),
    wrong(
        "It has 64 sums, so the compiler allows 64 registers",
        "That is a coincidence. With a smaller tile the limit would still be 64.",
    ),
)

promise = Quiz(
    "Suppose that we promise at most 512 threads in a work-group. What is the budget then?",
    wrong("32", "Fewer threads share the registers, so each gets more."),
    right("128", "512 threads are 8 waves, 2 on each SIMD, and 256 / 2 is 128. That is enough."),
    wrong("83", "That is what the kernel needs. The budget does not depend on the kernel's code."),
    wrong("256", "That takes a SIMD for each wave. There are 8 waves here, and only 4 SIMDs."),
)
