"""The plug-in's source, which `agogic plugin install` builds."""
