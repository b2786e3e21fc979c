"""Whole tasks from files to files. The command line is a thin layer over these."""
