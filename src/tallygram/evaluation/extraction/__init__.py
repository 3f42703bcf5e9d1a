"""Taking the answer out of a response: a letter, a number, an expression or a match."""
