"""What the user can call with a slash. Each module that defines `COMMANDS` joins the catalog."""
