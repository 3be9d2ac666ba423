"""Can we move our product from this model to that one?

The supported Python interface is `tui_regress.api`; every other module is internal.
"""

__version__ = "0.1.0"
