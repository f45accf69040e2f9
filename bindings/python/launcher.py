#!python
"""The lapilli command of a wheel. The program lies in the package, beside what it loads."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("lapilli")
if package is None or not package.submodule_search_locations:
    sys.exit("lapilli: the Python package that holds this command is not installed")
folders = package.submodule_search_locations
paths = [os.path.join(folder, "bin", "lapilli") for folder in folders]
# Python ignores these two, and the program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(next(filter(os.path.exists, paths), paths[0]), sys.argv)
