"""The Processing providers, and the launch and set-up of the engine that does their work."""
