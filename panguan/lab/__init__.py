"""Work on many subjects at once: table files, batch runs, export, training and tuning."""
