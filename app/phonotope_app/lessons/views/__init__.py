"""The page of a lesson, with its pictures, texts and controls."""
