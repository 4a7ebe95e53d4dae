"""Hazard sites that more than one rule needs, recognised by what they compute."""
