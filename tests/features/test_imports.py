import subprocess
import sys


def test_importing_every_feature_loads_no_slow_library():
    program = """
import importlib, pkgutil, sys
import earmark.features
for module in pkgutil.walk_packages(earmark.features.__path__, "earmark.features."):
    if module.name != "earmark.features.network.running":  # which only a worker with songs to describe imports
        importlib.import_module(module.name)
assert "earmark.features.audio.psychoacoustic" in sys.modules
loaded = {"librosa", "nltk", "numba", "onnxruntime", "sklearn", "torch", "transformers"} & set(sys.modules)
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", program], check=True)
