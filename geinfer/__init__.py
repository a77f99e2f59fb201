"""How good is this model really, how sure can we be, and can the evaluation be trusted?

The names in ``__all__``, ``geinfer.schemas`` and ``geinfer.plots`` are public. Every other
module is private.
"""

import lazy_loader

__version__ = "2.0.0"

# The names are declared in __init__.pyi and imported on first use, so that `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
