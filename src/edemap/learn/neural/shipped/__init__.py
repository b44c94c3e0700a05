"""How the shipped model is built: self-training, cross-validation and distillation."""
