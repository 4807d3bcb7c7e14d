"""What labels mean: phones in their alphabets, and the names of languages."""
