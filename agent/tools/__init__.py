"""What the model can call. Each tool defined in a module here joins the catalog, so import heavy libraries late."""
