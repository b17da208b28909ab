"""Reading files, known datasets, and matching their labels to a model's.

What needs pandas loads on first use, so that `flipmap --help` can import the options.
The names are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
