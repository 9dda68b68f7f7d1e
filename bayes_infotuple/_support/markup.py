"""HTML for notebooks."""


def without_mathematics(html: str) -> str:
    """Keep MathJax off it, which would typeset a label such as ``$5 or $10``."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
