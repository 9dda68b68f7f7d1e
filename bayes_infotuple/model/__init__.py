"""The likelihoods, the priors and the model's specification."""
