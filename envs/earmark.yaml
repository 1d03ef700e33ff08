# The libraries that jobs need. earmark itself comes from the installation that starts the run.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - av >=18.1.1,<20
  - charset-normalizer >=3.5,<4
  - filelock >=3.13,<5
  - hmmlearn >=0.3.3,<0.4
  - huggingface_hub >=1,<3
  - jinja2 >=3.1,<4
  - librosa >=0.11,<2
  - matplotlib-base >=3.10.7,<4
  - mutagen >=1.47,<2
  - nltk >=3.9.1,<4
  - numba >=0.64,<1
  - numpy >=2,<3
  - onnxruntime >=1.20,<2
  - openpyxl >=3.1,<4
  - pandas >=2.2.2,<4
  - pillow >=11.3,<14
  - platformdirs >=4,<5
  - pyarrow >=17,<28
  - pydantic >=2.11,<3
  - pyyaml >=6,<7
  - regex >=2024.4.16
  - requests >=2.32.2,<3
  - scikit-learn >=1.6,<2
  - scipy >=1.13,<2
  - soxr-python >=0.5,<2
  - threadpoolctl >=3.5,<4
  - tokenizers >=0.22.1,<2
  - tqdm >=4.66,<5
  - urllib3 >=2.6,<3
  - pip
  - pip:
      # conda-forge's build has no `cv2.data`, which holds the face cascade.
      - opencv-python-headless >=4.10.0.84,<5
