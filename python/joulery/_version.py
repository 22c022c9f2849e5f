"""The one place where joulery's version is written.

It is here because pip installs this folder by itself. The top CMakeLists.txt reads it.
"""

__version__ = "0.2.0"
