"""What the defaults add to the paper's models. docs/methods.md has the equations."""
