"""What the user can call with a slash. Each command defined in a module here joins the catalog."""
