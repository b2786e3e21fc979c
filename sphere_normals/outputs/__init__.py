"""One owner for each thing that is written, with its reader."""
