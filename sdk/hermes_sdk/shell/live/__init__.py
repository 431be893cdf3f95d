"""The live engine: one bash that lives on between commands. It needs bash 4.4 and /proc."""
