"""The live and the one-shot shell engine, and the streams that they run over."""
