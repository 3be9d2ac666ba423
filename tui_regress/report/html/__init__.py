"""The self-contained HTML report. Its templates, style and script are in `assets/`."""
