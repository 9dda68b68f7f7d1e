"""The posterior: draws, predictions, convergence and storage."""
