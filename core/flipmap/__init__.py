"""Flipmap shows what a text classifier has really learnt.

The public names are `Workspace`, the types that its verbs take and return, and the errors that they raise.
They load on first use, so that importing the package costs nothing.
The names are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
