"""How the processes below `torchmend run` talk to it and to each other."""
