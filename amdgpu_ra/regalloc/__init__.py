"""LLVM's greedy register allocator. Start reading at greedy.py."""
