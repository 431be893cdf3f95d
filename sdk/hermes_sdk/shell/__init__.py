"""The live and the one-shot shell engine, and the two base classes that a vendor builds on."""
