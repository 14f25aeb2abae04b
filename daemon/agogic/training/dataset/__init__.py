"""Turns pieces into basis functions and targets, with augmentation."""
