"""Skill, measured on ground that a model never saw."""
