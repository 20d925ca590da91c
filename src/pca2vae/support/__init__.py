"""Safe writing, the stored format, and the settings of conf/."""
