"""Looks numbers up in a list, which is searched from its start every time.

Run "Looking up: in a set" too, and compare them.
"""

squares = [n * n for n in range(1000)]
print(sum(n in squares for n in range(100_000)), "squares")
