"""The HTTP API and the web page. The gateway knows only the bus: it never opens the memory file."""
