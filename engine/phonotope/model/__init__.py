"""A trained model, the stages that all methods share, and the model file."""
