"""What the networks learn from: simulated and real examples, and their augmentation."""
