"""The works that a methods paragraph can cite, by the words that cite them."""

_WORKS = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., Andreani, V., Carroll, C. et al. (2023). PyMC: A "
    "modern and comprehensive probabilistic programming framework in Python. PeerJ Computer "
    "Science, 9, e1516.",
    "Canal et al.": "Canal, G., Fenu, S. and Rozell, C. (2020). Active ordinal querying for "
    "tuplewise similarity learning. AAAI 2020. arXiv:1910.04115.",
    "Hoffman and Gelman, 2011": "Hoffman, M. D. and Gelman, A. (2011). The No-U-Turn Sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. arXiv preprint.",
    "Kriegeskorte et al., 2008": "Kriegeskorte, N., Mur, M. and Bandettini, P. A. (2008). "
    "Representational similarity analysis: Connecting the branches of systems neuroscience. "
    "Frontiers in Systems Neuroscience, 2, 4.",
    "Kucukelbir et al., 2016": "Kucukelbir, A., Tran, D., Ranganath, R., Gelman, A. and Blei, D. "
    "M. (2016). Automatic differentiation variational inference. arXiv:1603.00788.",
    "Leimkuhler and Matthews, 2013": "Leimkuhler, B. and Matthews, C. (2013). Rational "
    "construction of stochastic numerical methods for molecular sampling. Applied Mathematics "
    "Research eXpress, 2013(1), 34-56.",
    "Luce, 1959": "Luce, R. D. (1959). Individual Choice Behavior: A Theoretical Analysis. Wiley.",
    "Plackett, 1975": "Plackett, R. L. (1975). The analysis of permutations. Applied Statistics, "
    "24(2), 193-202.",
    "Vehtari et al., 2021": "Vehtari, A. et al. (2021). Rank-normalization, folding, and "
    "localization: An improved R-hat for assessing convergence of MCMC. Bayesian Analysis, 16(2).",
    "Ward, 1963": "Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. "
    "Journal of the American Statistical Association, 58(301), 236-244.",
    "Westfall and Young, 1993": "Westfall, P. H. and Young, S. S. (1993). Resampling-Based "
    "Multiple Testing. Wiley.",
}


def cited_in(text: str) -> list[str]:
    return [work for citation, work in _WORKS.items() if citation in text]
