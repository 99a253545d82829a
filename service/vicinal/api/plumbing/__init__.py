"""What happens to every request around its handler. `route.py` has the steps, in order."""
