"""Sound files, pictures and videos as messages. Shared by the command and by the gateway's uploads."""
