"""Networks of the transformers library, against that library called directly."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from running import configure, make_library, result, run
from running import earmark as command

import earmark
from earmark.audio.excerpt import Excerpt
from earmark.errors import UserError
from earmark.features.assets import prepare_features
from earmark.features.covers.cover.picture import read_picture
from earmark.features.lyrics.lyrics_embedding.assets import fetch_encoder
from earmark.features.lyrics.lyrics_embedding.encoder import embed
from earmark.features.network import Options, assets
from earmark.settings import Settings

torch = pytest.importorskip("torch", reason="needs the extra [hub]")
transformers = pytest.importorskip("transformers", reason="needs the extra [hub]")
pytestmark = pytest.mark.slow


def noise(seconds, seed=0, rate=16000):
    return Excerpt(np.random.default_rng(seed).normal(0, 0.1, int(seconds * rate)), rate)


@pytest.fixture
def network(tmp_path):
    def prepared(model, **options):
        settings = Settings(networks={"net": {"model": str(model), **options}}, cache=tmp_path / "cache")
        ready, unavailable = prepare_features(["net"], settings)
        return ready["net"] if ready else pytest.skip(str(unavailable["net"]))

    return prepared


def direct(feature, processor, *inputs, **options):
    folder = feature.options.folder
    inputs = getattr(transformers, processor).from_pretrained(folder)(*inputs, return_tensors="pt", **options)
    model = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        return (model.encoder if model.config.is_encoder_decoder else model)(**inputs, output_hidden_states=True)


def test_whisper_pools_every_layer_over_the_frames_that_hold_audio(network):
    whisper, excerpt = network("openai/whisper-tiny"), noise(6)
    states = direct(whisper, "AutoFeatureExtractor", excerpt.samples[0], sampling_rate=16000).hidden_states
    expected = [part(layer[0, :300].numpy(), axis=0) for layer in states for part in (np.mean, np.std)]
    np.testing.assert_allclose(whisper.extract([excerpt])[0], np.concatenate(expected), atol=1e-3)
    assert whisper.columns[384] == "layer0_std0"
    assert len(whisper.options.revision) == 40


def test_wav2vec2_gives_a_song_the_same_in_any_batch(network):
    feature = network("facebook/wav2vec2-base-960h", layers=[3], pooling="mean", window_seconds=1)
    songs = [noise(2), noise(0.7, 1), noise(0.01)]
    together = feature.extract(songs[:2])
    states = direct(feature, "AutoFeatureExtractor", list(songs[0].samples.reshape(2, -1)), sampling_rate=16000)
    np.testing.assert_allclose(together[0], states.hidden_states[3].mean(dim=(0, 1)), atol=1e-4)
    *alone, short = feature.extract(songs)
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert "shorter" in str(short)


def test_dinov2_gives_its_class_token(network):
    dino, picture = network("facebook/dinov2-small", source="cover"), io.BytesIO()
    Image.effect_mandelbrot((300, 300), (-2, -1, 1, 1), 50).save(picture, "PNG")
    expected = direct(dino, "AutoImageProcessor", read_picture(picture.getvalue())).pooler_output[0]
    found, broken = dino.extract([picture.getvalue(), b"not a picture"])
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert isinstance(broken, Exception)


def test_minilm_agrees_with_the_onnx_encoder(network):
    minilm = network("sentence-transformers/all-MiniLM-L6-v2", source="lyrics")
    texts = ["rain on the harbour", "engines roar into the storm all night long"]
    found = np.array(minilm.extract(texts))
    np.testing.assert_allclose(
        found / np.linalg.norm(found, axis=1, keepdims=True), embed(texts, fetch_encoder(None)), atol=1e-3
    )


def tiny_ast(folder, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.ASTModel(transformers.ASTConfig(**sizes, max_length=100)).save_pretrained(folder)
    transformers.ASTFeatureExtractor(max_length=100).save_pretrained(folder)
    return folder


def test_clap_gives_its_projection_and_the_same_each_time(network, tmp_path):
    audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ClapConfig(audio_config=audio, text_config=text, projection_dim=12)
    transformers.ClapModel(config).save_pretrained(tmp_path / "clap")
    transformers.ClapFeatureExtractor(truncation="rand_trunc").save_pretrained(tmp_path / "clap")
    clap = network(tmp_path / "clap", pooling=Settings(networks={"clap": "clap"}).networks["clap"].pooling)
    first, again, single = clap.extract([noise(25), noise(25), noise(10)])
    np.testing.assert_allclose(first, again, atol=1e-6)
    assert single.shape == (12,)
    assert np.linalg.norm(single) == pytest.approx(1)


def test_remote_code_runs_only_if_the_user_says_so(network, tmp_path):
    folder = tiny_ast(tmp_path / "custom")
    (folder / "custom.py").write_text(
        f"import pathlib, transformers\npathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(transformers.ASTConfig):\n    model_type = 'custom'\n"
        "class Model(transformers.ASTModel):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="trust_remote_code: true"):
        network(folder)
    assert not (tmp_path / "ran").exists()
    assert len(network(folder, trust_remote_code=True).columns) == 3 * 2 * 16
    assert (tmp_path / "ran").exists()


def test_a_saved_commit_is_not_replaced_by_a_folder_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "_download", lambda name, options, **_: tmp_path / options.revision)
    saved = Options(model="maker/net", revision="abc123", widths={"layer0_mean": 4})
    settings = Settings(networks={"net": str(tmp_path)}, cache=tmp_path / "cache")
    assert assets.prepare("net", saved, settings).folder == str(tmp_path / "abc123")


def test_a_network_is_a_system_of_the_workflow_and_part_of_the_model(tmp_path, monkeypatch):
    make_library(tmp_path)
    settings = {"songs": "songs.csv", "folds": 2, "min_songs": 4, "systems": ["tiny"]}
    configure(tmp_path, **settings, networks={"tiny": {"model": tiny_ast(tmp_path / "private"), "pooling": "mean"}})
    done = run(tmp_path)
    assert done.jobs["extract_network"] == 1
    assert done.computed["extract tiny"] == 24
    assert result(tmp_path, "summary.csv").aroc.item() > 80
    assert result(tmp_path, "features/tiny.parquet").shape == (24, 1 + 3 * 16)
    assert not run(tmp_path).jobs

    monkeypatch.chdir(tmp_path)
    shutil.move("private", "moved")
    with pytest.raises(UserError, match="--network tiny=FOLDER"):
        earmark.load("results/model.earmark")
    tagger = earmark.load("results/model.earmark", networks={"tiny": "moved"}, cache="empty")
    assert tagger.tag(["music/00.flac", "music/01.flac"], top=1).tag.tolist() == ["dark", "bright"]
    assert (
        "01.flac,genre,bright"
        in command(
            tmp_path, "tag", "results/model.earmark", "music/01.flac", "--network", "tiny=moved", "--top", "1"
        ).stdout
    )
    assert "private" not in json.dumps(tagger.model.header)
    with pytest.raises(UserError, match="has changed"):
        earmark.load("results/model.earmark", networks={"tiny": tiny_ast(tmp_path / "other", seed=1)})
