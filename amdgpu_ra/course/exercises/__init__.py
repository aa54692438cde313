"""Each chapter's exercises and quizzes, in a module named after it: `ch03` for chapter 03."""
