"""The plug-in as a back end: its protocol, its parameters, where it finds the daemon, and its build."""
