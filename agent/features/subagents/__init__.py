"""Child agents: other conversations that work for this one."""
