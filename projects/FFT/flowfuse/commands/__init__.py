"""The ``flowfuse`` command: its arguments, processes, signals, progress and threads."""
