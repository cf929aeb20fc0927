# All that the workflow's jobs import, beside the clone's own src/ and Snakemake's script interface.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - markdown-it-py>=3
  - matplotlib-base=3.11
  - numba=0.68
  - numpy=2.4
  - openpyxl=3
  - pandas=3
  - psutil=7
  - pyarrow>=23
  - pydantic=2
  - pyyaml=6
  - scipy=1.17
  - seaborn-base=0.13
  - statsmodels=0.15
  - threadpoolctl=3
  - tqdm=4
  - pip
  # conda-forge lacks these, or has them too old.
  - pip:
      - andrey-core==0.10.0
      - causal-learn==0.1.4.8
      - dcor==0.7
      - flopsearch==0.3.0
      - hmmlearn==0.3.3
      - pgmpy==1.1.2
      - pyagrum==3.3.1
      - pygraphviz==2.0.4
      - tigramite==5.2.10.1
