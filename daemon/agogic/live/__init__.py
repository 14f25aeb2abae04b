"""The daemon: it runs the engine for the ports, and owns changes of settings."""
