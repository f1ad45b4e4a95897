"""What `torchmend run` does inside pip, uv and `build`, and inside the builds that they start."""
