reloads = {
    "whole": 4,
    "split": 3,
}
