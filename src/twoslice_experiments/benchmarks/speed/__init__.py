"""The speed of every job, each beside a peer or a floor. `cases.py` names what can be run."""
