"""What a text says, judged by its words: tokens, literals, dates, and the comparison of two statements."""
