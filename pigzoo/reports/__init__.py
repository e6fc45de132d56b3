"""Plots, tables and pages, from finished results."""
