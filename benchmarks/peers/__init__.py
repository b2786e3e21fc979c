"""Independent implementations that the tests and the benchmarks compare against."""
