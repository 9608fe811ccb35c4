"""Kitchens and breakfast tables."""
