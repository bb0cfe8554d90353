"""Plans and notes that outlast a conversation, and files that are kept with one."""
