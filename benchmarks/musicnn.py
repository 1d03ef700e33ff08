"""The musicnn embedding of 30 s clips, beside its makers' TensorFlow code. Both start from decoded audio.

That code needs an environment of its own:

    python3.11 -m venv tf && tf/bin/pip install tensorflow-cpu==2.15.1 librosa && tf/bin/pip install --no-deps musicnn
    python benchmarks/musicnn.py --makers-python tf/bin/python
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from timing import SHARED, compare, cpu_seconds  # isort: split

import numpy as np

from earmark.audio.decode import decode
from earmark.audio.excerpt import Excerpt
from earmark.features.audio import musicnn
from earmark.features.audio.musicnn.assets import fetch
from earmark.features.audio.musicnn.checkpoint import read_tensors
from earmark.features.audio.musicnn.network import Musicnn

# The makers' `extractor` builds its graph anew for each file. Here it is built once, which favours them.
MAKERS = """
import sys, time
import librosa, musicnn, numpy as np, tensorflow.compat.v1 as tf
tf.disable_eager_execution()
from musicnn import models

patches = tf.placeholder(tf.float32, [None, 187, 96])
outputs = models.define_model(patches, False, "MSD_musicnn", 50)
session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))
tf.train.Saver().restore(session, musicnn.__path__[0] + "/MSD_musicnn/")

def embed(signal, rate):
    signal = librosa.resample(signal, orig_sr=rate, target_sr=16000)
    mel = librosa.feature.melspectrogram(y=signal, sr=16000, n_fft=512, hop_length=256, n_mels=96).T
    levels = np.log10(10000 * mel[: len(mel) // 187 * 187] + 1).reshape(-1, 187, 96)
    return [session.run([outputs[0], outputs[-1]], {patches: patch[None]}) for patch in levels]

clips = [(signal, int(name.split("_")[1])) for name, signal in np.load(sys.argv[1]).items()]
embed(*clips[0])
start = time.process_time()
for clip in clips:
    embed(*clip)
print((time.process_time() - start) / len(clips))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--audio", type=Path, default=SHARED / "data" / "tags" / "audio")
    parser.add_argument("--clips", type=int, default=10)
    parser.add_argument("--makers-python", help="a Python that has TensorFlow and musicnn")
    arguments = parser.parse_args()

    options = musicnn.Options(weights=fetch(None))
    clips = [decode(path) for path in sorted(arguments.audio.iterdir())[: arguments.clips]]
    print(f"loading: {cpu_seconds(lambda: Musicnn(read_tensors(fetch(None), 'MSD_musicnn'))):.3f} s")
    ours = cpu_seconds(lambda: [musicnn.extract(Excerpt(clip.samples, clip.rate), options) for clip in clips])
    if not arguments.makers_python:
        print(f"musicnn, a clip: earmark {ours / len(clips):.4g} s; pass --makers-python for the ratio")
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clips.npz")
        np.savez(file, **{f"{index}_{clip.rate}": clip.mono(clip.rate) for index, clip in enumerate(clips)})
        theirs = subprocess.check_output([arguments.makers_python, "-W", "ignore", "-c", MAKERS, file], text=True)
    compare("musicnn, a clip", ours / len(clips), "TensorFlow", float(theirs.split()[-1]))


if __name__ == "__main__":
    main()
