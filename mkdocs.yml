site_name: thetahat
site_description: Maximum likelihood estimation that is right, or says why not.

# The site needs no network, and opens from the disk.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [style.css]
markdown_extensions:
  - codehilite: { noclasses: true, guess_lang: false, pygments_style: friendly }

hooks: [docs/reference/generate.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - A first fit: index.md
      - install.md
      - Tutorial: tutorial.md
      - coming-from.md
  - Guides:
      - guides/pass-rates-and-counts.md
      - guides/life-data.md
      - guides/extremes.md
      - guides/insurance-losses.md
      - guides/composed-families.md
      - guides/regression.md
      - guides/categories.md
      - guides/groups.md
      - guides/large-data.md
      - guides/your-own-model.md
      - guides/teaching.md
      - guides/studies.md
      - guides/saving.md
      - guides/scikit-learn.md
  - Topics:
      - files.md
      - observations.md
      - verdicts.md
      - intervals.md
      - checks.md
      - plots.md
      - results.md
  - Reference:
      - reference/families.md
      - reference/api.md
      - reference/saved-fits.md
      - reference/command-line.md
  - The project:
      - speed.md
      - reliability.md
      - architecture.md
      - contributing.md
