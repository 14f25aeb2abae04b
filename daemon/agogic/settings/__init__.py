"""Every setting, declared once, and how flags, profiles and controllers give them values."""
