"""Looks numbers up in a set, which goes straight to each. The cheapest work is what is not done.

Run "Looking up: in a list" too, and compare them.
"""

squares = {n * n for n in range(1000)}
print(sum(n in squares for n in range(100_000)), "squares")
