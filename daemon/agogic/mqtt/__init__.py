"""MQTT: the daemon's link to a broker, the client behind `agogic ctl`, and the embedded broker."""
