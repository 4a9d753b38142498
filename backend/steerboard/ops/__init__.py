"""Operating an installation: backups, the doctor, recordings and retention."""
