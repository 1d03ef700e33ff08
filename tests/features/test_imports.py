import subprocess
import sys


def test_importing_every_feature_loads_no_slow_library():
    program = """
import importlib, pkgutil, sys
import earmark.features
for module in pkgutil.walk_packages(earmark.features.__path__, "earmark.features."):
    importlib.import_module(module.name)
assert "earmark.features.audio.psychoacoustic" in sys.modules
loaded = {"librosa", "nltk", "numba", "sklearn"} & set(sys.modules)
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", program], check=True)
