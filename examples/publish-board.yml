# Trains the matchups in zoo.yaml, and publishes the leaderboard with GitHub Pages.
# Copy this to .github/workflows/, and set Settings > Pages > Source to "GitHub Actions".
name: leaderboard

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: leaderboard

jobs:
  train:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Install
        # This is for a clone of zoo. In your own project, install its requirements instead.
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install .
      - name: Fetch earlier runs, so that only what changed is trained
        uses: actions/cache@v4
        with:
          path: |
            results
            ~/.cache/rl-agent-zoo
          key: zoo-${{ github.run_id }}
          restore-keys: zoo-
      - name: Train
        # Status 1 means that some runs failed. The leaderboard shows them, so publish it anyway.
        run: zoo run zoo.yaml --out results || test $? -eq 1
      - name: Lay out the site
        run: |
          mkdir site
          zoo leaderboard results --format html > site/index.html
          zoo leaderboard results --format json > site/leaderboard.json
          zoo leaderboard results --format md >> "$GITHUB_STEP_SUMMARY"
          zoo figures results --out site/figures
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    needs: train
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
