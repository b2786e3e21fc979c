"""The papers' experiments, small enough for two cores. Each resumes where it stopped."""
