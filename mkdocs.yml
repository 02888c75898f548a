site_name: funcclust
site_description: Cluster the curves of a simulation campaign, quickly and with error bars.
theme:
  name: material
  font: false
nav:
  - Three studies: studies.md
  - Tutorial: index.md
  - Reading files: reading.md
  - Traits and endings: traits.md
  - Regimes: regimes.md
  - Clustering: clustering.md
  - Other methods: methods.md
  - Inputs: inputs.md
  - From inputs to curves: surrogate.md
  - Figures and the report: report.md
  - Error bars: error-bars.md
  - Mathematics: mathematics.md
  - Large data: large-data.md
  - Command line: command-line.md
  - The model file: model-file.md
  - API: api.md
  - Performance: performance.md
  - Limits: limits.md
  - Contributing: contributing.md
markdown_extensions:
  - pymdownx.superfences
  - tables
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            heading_level: 3
            members_order: source
validation:
  anchors: warn
  omitted_files: warn
