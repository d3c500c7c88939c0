"""The version of discreet, as records state it."""

VERSION = "0.2.0.dev0"
