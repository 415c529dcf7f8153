"""Tables, their renderings, and the values that papers report. Never imports torch."""
