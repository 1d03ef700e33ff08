# The libraries of earmark.yaml, and those that the jobs of `networks` add.
# earmark itself comes from the installation that starts the run.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - av >=18.1,<20
  - charset-normalizer >=3.4
  - filelock >=3.13
  - hmmlearn >=0.3.3
  - huggingface_hub >=1
  - jinja2 >=3.1
  - librosa >=0.11
  - matplotlib-base >=3.9
  - mutagen >=1.47
  - nltk >=3.9
  - numba >=0.64
  - numpy >=2
  - onnxruntime >=1.20
  - openpyxl >=3.1
  - pandas >=2.2
  - pillow >=11
  - platformdirs >=4
  - pyarrow >=17
  - pydantic >=2.8
  - pytorch >=2.6
  - pyyaml >=6
  - regex
  - requests >=2.32.2
  - scikit-learn >=1.6
  - scipy >=1.13
  - soxr-python >=0.5
  - threadpoolctl >=3.5
  - tokenizers >=0.21
  - tqdm >=4.66
  - transformers >=5.3
  - urllib3 >=2.6
  - pip
  - pip:
      # conda-forge's build has no `cv2.data`, which holds the face cascade.
      - opencv-python-headless >=4.10,<5
